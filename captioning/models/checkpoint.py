"""A trained model as one safetensors file, with all that is needed to build it again."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from captioning.models.base import Captioner, NetworkConfig
from captioning.models.registry import architecture
from captioning.weights import read_weights, write_weights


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


def read_model(path: Path, device: torch.device) -> Captioner:
    tensors, made_by = read_weights(path, "captioner")
    kind = architecture(made_by["architecture"])
    network, options = NetworkConfig(**made_by["network"]), kind.Options(**made_by["options"])
    lists = [dict(made_by["lists"])] if kind.needs_word_lists else []
    model = kind(network, made_by["words"], made_by["width"], options, *lists)
    model.load_state_dict(tensors)
    return model.to(device).eval()
