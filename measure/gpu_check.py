"""Train and decode every architecture on a GPU, compare with the CPU, and time a training step.

This script needs only torch, NumPy and pyarrow. A failed check does not stop the other checks.
"""

import copy
import io
import time
import traceback
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captioning.base.devices import pick_device, precision_on
from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import write_text
from captioning.base.hardware import describe_hardware
from captioning.base.precision import using_precision
from captioning.batches.loader import Loader
from captioning.decoding.beam import BeamSearch
from captioning.decoding.decode import decode
from captioning.models.base import Captioner, NetworkConfig
from captioning.models.registry import SELF_CONTAINED, architecture
from captioning.reporting.markdown import page, table
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.graph_choice import make_trial, run_trial
from captioning.training.graphs import GraphedCrossEntropy
from captioning.training.objectives import CrossEntropy, Objective, SelfCritical
from captioning.training.optimizer import Optimizer
from captioning.training.snapshot import Snapshot, apply_snapshot, take_snapshot
from captioning.training.trainer import Progress, Validation, train
from measure import inputs
from measure.models import FLICKR8K, PAPERS, ModelSize, make_loader, make_model, make_store

CPU = torch.device("cpu")
TINY = replace(
    FLICKR8K, network=NetworkConfig(16, 16, 8, 0.2), words=600, regions=4, width=8, images=4
)
AIMS = {"updown": 5, "analogy": 8}  # milliseconds a step, on an H100


class Killed(Exception):
    pass


class DyingKeeper:
    """Simulates a crash at the first checkpoint. The state is serialized, as it would be to a file."""

    def __init__(self) -> None:
        self.saved: Snapshot | None = None

    def save(self, model: Captioner, optimizer: Optimizer, at: Progress, last: bool) -> None:
        if self.saved is None:
            (tensors, progress), file = take_snapshot(model, optimizer, at), io.BytesIO()
            torch.save(tensors, file)
            file.seek(0)
            self.saved = Snapshot(torch.load(file, "cpu", weights_only=True), progress)
            raise Killed

    def restore(self, model: Captioner, optimizer: Optimizer) -> Progress:
        return apply_snapshot(self.saved, model, optimizer) if self.saved else Progress()


class Bench:
    def __init__(self, folder: Path, size: ModelSize, batches: int, device: torch.device) -> None:
        self.size, self.device = size, device
        self.store = make_store(folder, size, batches * size.images)
        self.images = np.arange(len(self.store))
        self.config = TrainConfig(
            epochs=4,
            images_per_batch=size.images,
            learning_rate=0.003,
            sampling_step=0.25,
            sampling_every=1,
            validation_images=size.images,
            validation_max_words=8,
        )

    def loader(self, model: Captioner) -> Loader:
        return make_loader(self.store, self.size, model.needs_prototypes)

    def objective(self, model: Captioner, graphs: bool) -> Objective[Any]:
        kind = GraphedCrossEntropy if graphs else CrossEntropy
        return kind(model, self.loader(model), self.images, self.config)

    def _gradients(self, name: str, device: torch.device, graphs: bool = False) -> Tensor:
        """The gradients of a second batch, so that a CUDA graph is replayed with new inputs."""
        model = make_model(name, self.size).to(device).eval()
        objective, batch = self.objective(model, graphs), self.images[: self.size.images]
        for images in (batch[::-1].copy(), batch):
            model.zero_grad()
            objective.backward(objective.load(images, np.random.default_rng(0)))
        return torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None]).cpu()

    def gradients(self, name: str, graphs: bool) -> str:
        with using_precision("fp32"):
            expected, exact = self._gradients(name, CPU), self._gradients(name, self.device, graphs)
        rough = self._gradients(name, self.device, graphs)
        gaps = [float((found - expected).norm() / expected.norm()) for found in (exact, rough)]
        said = f"differ from the CPU's by {gaps[0]:.0e} in fp32, {gaps[1]:.0e} in the default precision"
        require(gaps[0] < 1e-3 and gaps[1] < 0.2, said)
        return said

    def start_up_check(self, name: str) -> str:
        model = make_model(name, self.size).to(self.device)
        fault = run_trial(make_trial(model, self.loader(model), self.images, self.config))
        require(not fault, str(fault))
        return "`train.graphs: auto` would use graphs"

    def _train(
        self, name: str, graphs: bool = False, keeper: DyingKeeper | None = None
    ) -> tuple[Captioner, list[float]]:
        model = make_model(name, self.size).to(self.device)
        validate = Validation(self.loader(model), self.images, self.config, self.images)
        objective = self.objective(model, graphs)
        done = train(objective, self.images, validate, self.config, 0, keeper=keeper)
        return model, [record["loss"] for record in done.history]

    def learning(self, name: str) -> str:
        model, (first, *_, last) = self._train(name)
        require(last < first, f"the loss went from {first:.3f} to {last:.3f}")
        loader, images = self.loader(model), self.images[: self.size.images]
        with using_precision("fp32"):
            ours, theirs = (
                [beam[0] for beam in decode(BeamSearch(each), loader, images, 5, 8, 1)]
                for each in (model, copy.deepcopy(model).to(CPU))
            )
        pairs = list(zip(ours, theirs, strict=True))
        gap = max(abs(a.log_probability - b.log_probability) for a, b in pairs)
        require(gap < 0.01, f"a best caption's log-probability is {gap:.3f} off the CPU's")
        reward = SelfCriticalConfig(epochs=1)
        objective = SelfCritical(model, loader, images, reward, self.config)
        train(objective, images, None, reward.schedule(self.config), 0)
        same = sum(a.words == b.words for a, b in pairs)
        return (
            f"loss {first:.2f} to {last:.2f}; the CPU's caption for {same} of {len(pairs)} images"
        )

    def resuming(self, graphs: bool) -> str:
        keeper, whole = DyingKeeper(), self._train("analogy", graphs)[1]
        try:
            self._train("analogy", graphs, keeper)
        except Killed:
            gap = np.abs(np.subtract(self._train("analogy", graphs, keeper)[1], whole)).max()
        said = f"losses differ from an uninterrupted run's by {gap:.0e}"
        require(gap < 0.01, said)  # sums on a GPU are not deterministic
        return said

    def speed(self, name: str, graphs: bool) -> str:
        """Time the real training loop, with loading and scheduled sampling, after two warm-up epochs."""
        objective = self.objective(make_model(name, self.size).to(self.device), graphs)
        ends: list[float] = []
        train(
            objective, self.images, None, self.config, 0, lambda _: ends.append(time.perf_counter())
        )
        step = np.diff(ends)[1:].min() * self.size.images / len(self.images)
        hours = 30 * step * inputs.COCO_TRAIN / self.size.images / 3600
        return f"{1000 * step:.1f} ms a step (aim: {AIMS[name]}); COCO's 30 epochs in {hours:.1f} h"


def checks(small: Bench, large: Bench) -> Iterator[tuple[str, Callable[[], str]]]:
    """CUDA graphs come last, since a failed capture can leave the device unusable for later checks."""
    for name in SELF_CONTAINED:
        yield f"{name}: gradients", partial(small.gradients, name, False)
        yield f"{name}: training, decoding, self-critical", partial(small.learning, name)
    yield "analogy, graphs: the check at start-up", partial(small.start_up_check, "analogy")
    for graphs, how in ((False, "eager"), (True, "graphs")):
        for name in SELF_CONTAINED if graphs else ():
            if architecture(name).takes_padding:
                yield f"{name}, graphs: gradients", partial(small.gradients, name, True)
        yield f"analogy, {how}: resuming", partial(small.resuming, graphs)
        for name in AIMS:
            yield f"{name}, {how}: speed", partial(large.speed, name, graphs)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--out", type=Path, default=Path("reports/gpu.md"))
    args = parser.parse_args()
    with plain_errors(), TemporaryDirectory() as scratch:
        on_gpu, rows = args.device == "cuda", []
        require(
            torch.cuda.is_available() or not on_gpu,
            "torch sees no GPU. DEVICE=cpu tries this script without one",
        )
        device = pick_device(args.device)
        small = Bench(Path(scratch, "small"), *((FLICKR8K, 5) if on_gpu else (TINY, 2)), device)
        large = Bench(Path(scratch, "large"), PAPERS, 100, device) if on_gpu else small
        for name, check in checks(small, large):
            try:
                rows.append([name, "passed", check()])
            except Exception as error:
                traceback.print_exc()
                rows.append([name, "FAILED", f"{type(error).__name__}: {error}"[:200]])
            print(*rows[-1], sep="  ", flush=True)
        sizes = (
            "Speed is at the papers' sizes, and the rest at those of the `flickr8k` profile."
            if on_gpu
            else "**No GPU ran.** This tried the script on a CPU at toy sizes, so its times mean nothing."
        )
        text = page(
            "# GPU check",
            f"From `make gpu-check`, on made-up data. {describe_hardware()}; torch "
            f"{torch.__version__}; {precision_on(device)} by default. {sizes}",
            table(["Check", "Result", "Found"], rows, labels=3),
        )
        write_text(args.out, text)
        failed = sum(row[1] == "FAILED" for row in rows)
        require(not failed, f"{failed} of {len(rows)} checks failed: see {args.out}")


if __name__ == "__main__":
    main()
