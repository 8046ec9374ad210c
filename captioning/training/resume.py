"""A training run's state on disk, so that a killed run goes on where it was."""

import logging
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from captioning.base.errors import CaptioningError, require
from captioning.models.base import Captioner
from captioning.store.leftovers import keep_until_stored
from captioning.store.weights import read_weights, write_weights
from captioning.training.parallel import rank, ranks, total
from captioning.training.trainer import Progress

log = logging.getLogger(__name__)
KIND = "training state"


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


class Resume:
    def __init__(self, folder: Path, key: str, seconds: float) -> None:
        """`key` names the code, the settings and the inputs: under another key nothing resumes."""
        self.path, self.seconds, self.saved = (
            folder / f"{key}.safetensors",
            seconds,
            time.monotonic(),
        )

    def save(
        self, model: Captioner, optimizer: torch.optim.Optimizer, at: Progress, last: bool
    ) -> None:
        if rank() or not (last or time.monotonic() - self.saved >= self.seconds):
            return
        tensors = model.state_dict(prefix="model.") | {
            f"best.{n}": x for n, x in at.weights.items()
        }
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": x for name, x in state.items()}
        tensors["random.cpu"] = torch.get_rng_state()
        if model.device.type == "cuda":
            tensors["random.cuda"] = torch.cuda.get_rng_state(model.device)
        write_weights(self.path, tensors, KIND, vars(replace(at, weights={})))
        self.saved = time.monotonic()

    def restore(self, model: Captioner, optimizer: torch.optim.Optimizer) -> Progress:
        found = int(total(torch.tensor(int(self.path.exists()), device=model.device)))
        require(found in (0, ranks()), f"only some of the processes can see {self.path}")
        if not found:
            return Progress()
        try:
            tensors, made_by = read_weights(self.path, KIND)
        except CaptioningError as error:
            raise CaptioningError(f"{error}. Delete it, and training starts afresh.") from None
        model.load_state_dict(_under("model.", tensors))
        adam = _under("adam.", tensors)
        indices = {name.split(".")[0] for name in adam}
        state = {int(index): _under(f"{index}.", adam) for index in indices}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        if rank() == 0:
            torch.set_rng_state(tensors["random.cpu"])
            if "random.cuda" in tensors and model.device.type == "cuda":
                torch.cuda.set_rng_state(tensors["random.cuda"], model.device)
        at = replace(Progress(**made_by), weights=_under("best.", tensors))
        log.warning("resuming after %d epochs and %d steps", len(at.history), at.step)
        return at

    def delivered(self, output: Path) -> None:
        keep_until_stored(self.path.parent, output)
