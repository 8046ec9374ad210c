"""Convert a training run's state (weights, optimizer, random state, progress) to and from tensors."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from captioning.models.base import Captioner
from captioning.training.optimizer import Optimizer
from captioning.training.parallel import rank
from captioning.training.trainer import Progress


class Snapshot(NamedTuple):
    tensors: dict[str, Tensor]
    progress: dict[str, Any]


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def take_snapshot(model: Captioner, optimizer: Optimizer, at: Progress) -> Snapshot:
    tensors = model.state_dict(prefix="model.") | {f"best.{n}": x for n, x in at.weights.items()}
    tensors |= {f"kept.{name}": x for name, x in at.kept.items()}
    for kind, part in optimizer.parts.items():
        for index, state in part.state_dict()["state"].items():
            tensors |= {f"{kind}.{index}.{name}": x for name, x in state.items()}
    tensors["random.cpu"] = torch.get_rng_state()
    if model.device.type == "cuda":
        tensors["random.cuda"] = torch.cuda.get_rng_state(model.device)
    return Snapshot(tensors, vars(replace(at, weights={}, kept={})))


def apply_snapshot(snapshot: Snapshot, model: Captioner, optimizer: Optimizer) -> Progress:
    tensors, made_by = snapshot
    model.load_state_dict(_under("model.", tensors))
    for kind, part in optimizer.parts.items():
        own = _under(f"{kind}.", tensors)
        indices = {name.split(".")[0] for name in own}
        state = {int(index): _under(f"{index}.", own) for index in indices}
        part.load_state_dict(part.state_dict() | {"state": state})
    if rank() == 0:
        torch.set_rng_state(tensors["random.cpu"])
        if "random.cuda" in tensors and model.device.type == "cuda":
            torch.cuda.set_rng_state(tensors["random.cuda"], model.device)
    at = Progress(**made_by)
    return replace(at, weights=_under("best.", tensors), kept=_under("kept.", tensors))
