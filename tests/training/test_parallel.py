"""Two gloo ranks under torchrun. This file is also the script that they run."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from toy import build, make_loader

from captioning.models.base import NetworkConfig
from captioning.training import trainer
from captioning.training.config import TrainConfig
from captioning.training.objectives import CrossEntropy
from captioning.training.optimizer import Optimizer
from captioning.training.parallel import joined, rank

CAPTIONS = [["a cat sleeps here", "a cat"], ["a red bus waits"], ["a man rides a bus"], ["fish"]]


def gradients_of_each_step(folder):
    """Batches of three images and of one, so that the ranks' shares are unequal, and then empty."""
    loader, images = make_loader(folder, CAPTIONS, np.array([[2], [3], [4], [0]])), np.arange(4)
    config, found = TrainConfig(epochs=1, images_per_batch=3, validation_max_words=4), {}
    for name in ("analogy", "modules"):
        torch.manual_seed(0)
        model, steps = build(name, NetworkConfig(6, 8, 4, 0), len(loader.vocabulary)), []
        Optimizer.step = lambda optimizer, steps=steps: steps.extend(
            weight.grad.flatten().clone() for weight in optimizer.weights
        )
        validate = trainer.Validation(loader, images, config, images)
        best = trainer.train(
            CrossEntropy(model, loader, images, config), images, validate, config, 0
        ).best
        found |= {
            name: torch.cat(steps),
            f"{name} log": torch.tensor([best["loss"], best["CIDEr"]]),
        }
    return found


@pytest.mark.slow
def test_two_ranks_have_the_gradients_of_one(tmp_path, monkeypatch):
    monkeypatch.setattr(Optimizer, "step", Optimizer.step)
    options = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, __file__, tmp_path]
    variables = {
        "GLOO_SOCKET_IFNAME": "lo",
        "PYTHONPATH": str(Path(__file__).parents[1] / "support"),
    }
    done = subprocess.run(command, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    alone = gradients_of_each_step(tmp_path / "alone")
    for each in (0, 1):
        torch.testing.assert_close(load_file(tmp_path / f"{each}.safetensors"), alone)


if __name__ == "__main__":
    with joined(torch.device("cpu")):
        out = Path(sys.argv[1], str(rank()))
        save_file(gradients_of_each_step(out), out.with_suffix(".safetensors"))
