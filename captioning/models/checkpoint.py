"""A trained model as one safetensors file, with all that is needed to build it again."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from captioning.base.errors import CaptioningError, require
from captioning.base.plugins import is_plugin
from captioning.base.settings import load_settings
from captioning.models.base import Captioner, NetworkConfig
from captioning.models.registry import architecture
from captioning.store.weights import read_weights, write_weights

PRETRAINED = "pretrained"  # a folder beside an export's checkpoint, in place of the Hub


def write_model(path: Path, model: Captioner, name: str, training: Mapping[str, Any]) -> None:
    made_by = {
        "architecture": name,
        "network": asdict(model.network),
        "options": asdict(model.options),
        "words": model.words,
        "width": model.width,
        "lists": list(model.lists.items()),  # in order, which the header's keys are not
        "training": training,
    }
    write_weights(path, model.state_dict(), "captioner", made_by)


def read_model(path: Path, device: torch.device, trust_code: bool = False) -> Captioner:
    """Importing a module runs it, so a file can name one only if the caller trusts it."""
    tensors, made_by = read_weights(path, "captioner")
    name = made_by["architecture"]
    require(
        trust_code or not is_plugin(name),
        f"{path} is a model of the class {name}, and loading it runs that code. If you trust it, "
        "give --trust-code, or trust_code=True in Python",
    )
    kind = architecture(name)
    network = NetworkConfig(**made_by["network"])
    options: Any = load_settings(kind.Options, made_by["options"], "options", str(path))
    if (folder := path.with_name(PRETRAINED)).is_dir():
        options = kind.reading_from(options, folder)
    lists = [dict(made_by["lists"])] if kind.needs_word_lists else []
    model = kind(network, made_by["words"], made_by["width"], options, *lists)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise CaptioningError(
            f"{path} does not fit the code of {name} as it is now: {error}"
        ) from None
    return model.to(device).eval()


def save_pretrained(path: Path) -> None:
    """Put beside a checkpoint what its model would load from the Hub."""
    made_by = read_weights(path, "captioner")[1]
    kind = architecture(made_by["architecture"])
    options: Any = load_settings(kind.Options, made_by["options"], "options", str(path))
    kind.save_pretrained(options, path.with_name(PRETRAINED))
