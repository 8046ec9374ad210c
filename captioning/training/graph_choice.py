"""Decide whether a model trains with CUDA graphs or eagerly, and log the decision.

With `train.graphs: auto`, a copy of the model first takes a few steps both ways. That check runs in
a process of its own, because torch cannot recover from a failed capture: the random generator and
the memory allocator stay in capture mode.
"""

import copy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from captioning.base.devices import precision_on
from captioning.base.precision import Precision, using_precision
from captioning.batches.fixed import FixedLoader, FixedRegions
from captioning.batches.loader import Indices, Loader
from captioning.models.base import Captioner
from captioning.training.config import TrainConfig
from captioning.training.graphs import GraphedSteps, Padded, padded_batch
from captioning.training.objectives import Captioned, CrossEntropy

# The largest difference between the two gradients, relative to the eager gradient's norm. Padding
# changes the order of sums, so they are not equal to the last bit.
TOLERANCES: dict[Precision, float] = {"fp32": 1e-3, "bf16": 0.2}
TIMEOUT_SECONDS = 600


class GraphTrial(NamedTuple):
    model: Captioner  # a copy, which the check may change
    batches: list[tuple[Captioned, Padded]]  # the same captions, packed and padded
    sampling: float  # the highest probability of scheduled sampling in training
    precision: Precision


def make_trial(
    model: Captioner, loader: Loader, images: Indices, config: TrainConfig
) -> GraphTrial:
    """Copy the model and load a few batches. The model and the random state are left unchanged."""
    device, size = model.device, config.images_per_batch
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        eager = CrossEntropy(copy.deepcopy(model), loader, images, config)
    regions = FixedRegions(loader.store, device, hold=False)
    fixed = FixedLoader(loader, regions, config.captions_per_image, eager.max_words)
    # The reversed batch has the first batch's shape, so its graph is replayed with new inputs.
    parts = images[:size], images[-size:], images[:size][::-1].copy()
    rng = np.random.default_rng
    batches = [(eager.load(part, rng(0)), padded_batch(fixed, part, rng(0))) for part in parts]
    sampling = config.sampling(config.epochs - 1)
    return GraphTrial(eager.model, batches, sampling, precision_on(device))


def _gradient(model: Captioner) -> Tensor:
    own = (torch.zeros_like(p) if p.grad is None else p.grad for p in model.parameters())
    return torch.cat([each.flatten() for each in own])


def find_fault(trial: GraphTrial) -> str | None:
    """Say how the captured step differs from the eager step, or return None if they agree."""
    model = trial.model.eval()  # without dropout, which draws other numbers on a padded batch
    for precision in dict.fromkeys(("fp32", trial.precision)):
        steps = GraphedSteps(model, 0.0)
        with using_precision(precision):
            for packed, padded in trial.batches:
                model.zero_grad()
                expected = model.backward(*packed), _gradient(model)
                found = steps(padded), _gradient(model)
                for name, ours, eager in zip(("loss", "gradient"), found, expected, strict=True):
                    gap = float((ours - eager).norm() / eager.norm())
                    if not gap <= TOLERANCES[precision]:
                        return f"its {name} is {gap:.1%} off the eager step's in {precision}"
                for parameter in model.parameters():  # a replay must read the current weights
                    parameter.detach().mul_(0.9)
    steps, padded = GraphedSteps(model.train(), trial.sampling), trial.batches[0][1]
    with using_precision(trial.precision):
        steps(padded)
        first = _gradient(model)
        steps(padded)
    if not first.isfinite().all():
        return "its gradient is not finite with dropout and scheduled sampling"
    if model.network.dropout and first.equal(_gradient(model)):
        return "it draws the same dropout masks at every step"
    return None


def run_trial(trial: GraphTrial) -> str | None:
    """Call `find_fault` in a new process. If that process fails, its error is the fault."""
    with TemporaryDirectory() as scratch:
        torch.save(trial, path := Path(scratch, "trial.pt"))
        command = [sys.executable, "-m", __name__, str(path)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return f"the check did not end within {TIMEOUT_SECONDS} s"
    if not done.returncode:
        return None
    # Torch ends a CUDA error with lines of general advice, so look for the error's own line.
    lines = done.stderr.strip().splitlines() or [f"the check ended with status {done.returncode}"]
    return next((line for line in lines if "Error: " in line), lines[-1])


def _decide(
    model: Captioner, loader: Loader, images: Indices, config: TrainConfig
) -> tuple[bool, str]:
    if config.graphs != "auto":
        return config.graphs, f"train.graphs is {str(config.graphs).lower()}"
    for rules_out, reason in (
        (not model.takes_padding, "this architecture does not support CUDA graphs"),
        (config.compose, "train.compose does not support CUDA graphs"),
        (config.compile, "train.compile is on"),
    ):
        if rules_out:
            return False, reason
    if fault := run_trial(make_trial(model, loader, images, config)):
        return False, f"the CUDA graph failed its check: {fault}"
    return True, "the captured step gave the eager step's loss and gradients"


def use_graphs(model: Captioner, loader: Loader, images: Indices, config: TrainConfig) -> bool:
    if config.graphs == "auto" and model.device.type != "cuda":
        return False
    graphs, reason = _decide(model, loader, images, config)
    print(f"Training {'with CUDA graphs' if graphs else 'eagerly'}, since {reason}.", flush=True)
    return graphs


if __name__ == "__main__":
    given: GraphTrial = torch.load(sys.argv[1], weights_only=False)  # written by `run_trial`
    if given.model.device.type == "cuda":
        torch.cuda.set_device(given.model.device)
    sys.exit(find_fault(given))
