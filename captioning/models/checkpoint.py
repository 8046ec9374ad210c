"""Write and read checkpoints: a safetensors file with a model's weights and its configuration."""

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
from captioning.models.word_predictor import WordPredictor
from captioning.store.artifacts import Header
from captioning.store.weights import read_weights, read_weights_header, write_weights

PRETRAINED = "pretrained"  # the folder in an export that holds files from the Hub
STEP = "@step."  # the prefix of a snapshot's tensors; no parameter's name can start with it


def write_model(
    path: Path,
    model: Captioner,
    name: str,
    training: Mapping[str, Any],
    kept: Mapping[str, torch.Tensor] | None = None,
) -> None:
    """Write a checkpoint.

    `kept` holds snapshots of the weights at earlier training steps, under names `STEP.PARAMETER`.
    """
    made_by: Header = {
        "architecture": name,
        "network": asdict(model.network),
        "options": asdict(model.options),
        "words": model.words,
        "width": model.width,
        # A list, since the header does not keep the order of keys.
        "lists": list(model.lists.items()),
        "training": training,
    }
    if predictor := model.word_predictor:
        made_by["word_predictor"] = {"words": predictor.words, "kinds": predictor.kinds}
    earlier = {f"{STEP}{key}": tensor for key, tensor in (kept or {}).items()}
    write_weights(path, model.state_dict() | earlier, "captioner", made_by)


def read_model(
    path: Path, device: torch.device, trust_code: bool = False, step: int | None = None
) -> Captioner:
    """Load a checkpoint in evaluation mode. `step` selects a snapshot from that training step.

    A checkpoint that names a plug-in class needs `trust_code`, since importing the class runs code.
    """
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
        options = kind.options_for_folder(options, folder)
    lists = [dict(made_by["lists"])] if kind.needs_word_lists else []
    model = kind(network, made_by["words"], made_by["width"], options, *lists)
    if sizes := made_by.get("word_predictor"):
        model.word_predictor = WordPredictor(**sizes, width=model.width, tokens=model.words)
    if step:
        start = f"{STEP}{step}."
        tensors = {n.removeprefix(start): x for n, x in tensors.items() if n.startswith(start)}
    else:
        tensors = {n: x for n, x in tensors.items() if not n.startswith(STEP)}
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise CaptioningError(
            f"{path} does not fit the code of {name} as it is now: {error}"
        ) from None
    return model.to(device).eval()


def save_pretrained(path: Path) -> None:
    """Save the Hub files that the checkpoint at `path` needs into a folder beside it."""
    made_by = read_weights_header(path, "captioner")
    kind = architecture(made_by["architecture"])
    options: Any = load_settings(kind.Options, made_by["options"], "options", str(path))
    kind.save_pretrained(options, path.with_name(PRETRAINED))
