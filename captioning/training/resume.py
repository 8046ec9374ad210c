"""Save a training run's state to disk, so that a killed run can resume."""

import logging
import time
from pathlib import Path

import torch

from captioning.base.errors import CaptioningError, require
from captioning.models.base import Captioner
from captioning.store.leftovers import keep_until_recorded
from captioning.store.weights import read_weights, write_weights
from captioning.training.optimizer import Optimizer
from captioning.training.parallel import rank, ranks, total
from captioning.training.snapshot import Snapshot, apply_snapshot, take_snapshot
from captioning.training.trainer import Progress

log = logging.getLogger(__name__)
KIND = "training state"


class Resume:
    def __init__(self, folder: Path, key: str, seconds: float) -> None:
        """Save at most once every `seconds`. `key` identifies the code, settings and inputs.

        A run resumes only from a state with the same key.
        """
        self.path, self.seconds, self.saved = (
            folder / f"{key}.safetensors",
            seconds,
            time.monotonic(),
        )

    def save(self, model: Captioner, optimizer: Optimizer, at: Progress, last: bool) -> None:
        if rank() or not (last or time.monotonic() - self.saved >= self.seconds):
            return
        tensors, progress = take_snapshot(model, optimizer, at)
        write_weights(self.path, tensors, KIND, progress)
        self.saved = time.monotonic()

    def restore(self, model: Captioner, optimizer: Optimizer) -> Progress:
        found = int(total(torch.tensor(int(self.path.exists()), device=model.device)))
        require(found in (0, ranks()), f"only some of the processes can see {self.path}")
        if not found:
            return Progress()
        try:
            tensors, made_by = read_weights(self.path, KIND)
        except CaptioningError as error:
            raise CaptioningError(f"{error}. Delete it, and training starts afresh.") from None
        at = apply_snapshot(Snapshot(tensors, made_by), model, optimizer)
        log.warning("resuming after %d epochs and %d steps", len(at.history), at.step)
        return at

    def finish(self) -> None:
        keep_until_recorded(self.path.parent)
