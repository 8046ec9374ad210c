"""Times training and decoding beside the peer's. Needs only torch, NumPy and pyarrow."""

import statistics
import time
from argparse import ArgumentParser
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import inputs
from benchmarks.peer import Peer
from benchmarks.reward import reward_jobs
from benchmarks.speed_page import Measured, write_speed
from captioning.base.devices import keep_freed_memory, pick_device
from captioning.base.exits import plain_errors
from captioning.batches.packing import ImageBatch, pack, to_device
from captioning.batches.vocabulary import END, SPECIAL
from captioning.decoding.beam import BeamSearch
from captioning.models.analogy import Analogy, AnalogyOptions
from captioning.models.base import NoOptions
from captioning.models.updown import UpDown
from captioning.training.config import TrainConfig
from captioning.training.trainer import make_optimizer, train_step

STEPS = 20
BEAMS = {5: 10, 100: 2}  # width: images in a batch

type Job = Callable[[], Any]


def wait() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def interleave(jobs: Mapping[str, Job | None], rounds: int) -> dict[str, float]:
    """Median seconds. Jobs take turns, so that a busy spell slows all alike; round 0 warms up."""
    times: dict[str, list[float]] = {name: [] for name, job in jobs.items() if job}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            if job:
                wait()
                start = time.perf_counter()
                job()
                wait()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def count_flops(job: Job) -> float:
    def packed_product(x: Any, _: Any, matrix: Any, *rest: Any, **more: Any) -> int:
        return int(2 * x[0] * matrix[0] * matrix[1])

    known = (
        {torch.ops.mkl._mkl_linear: packed_product} if hasattr(torch.ops.mkl, "_mkl_linear") else {}
    )
    with FlopCounterMode(display=False, custom_mapping=known) as counter:
        job()
    return float(counter.get_total_flops())


def measure_beams(model: UpDown, peer: Peer | None, rounds: int, found: Measured) -> None:
    search, unshared = BeamSearch(model), BeamSearch(model, prune=False)
    found.notes["tables"] = interleave({"tables": lambda: BeamSearch(model)}, 1)["tables"]
    for width, count in BEAMS.items():
        regions = inputs.regions(count).to(model.device)
        ours = partial(search, ImageBatch(regions), width, STEPS)
        theirs = partial(peer.beam, regions, width) if peer else None
        jobs = {
            "ours": ours,
            "peer": theirs,
            "unshared": partial(unshared, ImageBatch(regions), width, STEPS),
        }
        name = f"beam_{width}"
        found.times[name] = {
            job: seconds / count for job, seconds in interleave(jobs, rounds).items()
        }
        found.flops[name] = count_flops(ours) / count
        if theirs:
            same = [beam[0].words == best for beam, best in zip(ours(), theirs(), strict=True)]
            found.same_captions += same


def measure_training(model: UpDown, peer: Peer | None, rounds: int, found: Measured) -> None:
    rng, device, config = np.random.default_rng(0), model.device, TrainConfig()
    texts = inputs.as_lists(inputs.captions(inputs.IMAGES * inputs.CAPTIONS, rng))
    owners = np.repeat(np.arange(inputs.IMAGES), inputs.CAPTIONS)
    packed = to_device(pack([[*words, END] for words in texts], owners, inputs.IMAGES)[0], device)
    regions = inputs.regions(inputs.IMAGES).to(device)
    analogy = Analogy(inputs.NETWORK, inputs.WORDS, inputs.WIDTH, AnalogyOptions()).to(device)
    batch = ImageBatch(regions, None, to_device(inputs.prototypes(inputs.IMAGES, rng), device))
    ours, rac = (
        partial(train_step, each.train(), make_optimizer(each, config), batch, packed, config.clip)
        for each in (model, analogy)
    )
    theirs = partial(peer.train_step, regions, *peer.pad(texts, device)) if peer else None
    times = interleave({"ours": ours, "peer": theirs, "analogy": rac}, 2 * rounds)
    found.times["train_step"] = times
    found.times["analogy_step"] = {**times, "ours": times["analogy"]}
    found.flops |= {"train_step": count_flops(ours), "analogy_step": count_flops(rac)}
    found.notes["tokens"] = len(packed.targets)


def measure(checkout: Path | None, device: torch.device, rounds: int) -> Measured:
    keep_freed_memory()  # for the whole process, so the peer gains from it too
    torch.manual_seed(0)
    model = UpDown(inputs.NETWORK, inputs.WORDS, inputs.WIDTH, NoOptions()).to(device)
    model.output.bias.detach()[: len(SPECIAL)] = -30  # no caption ends early, on either side
    peer = Peer(checkout, model) if checkout else None
    found = Measured(device, rounds, peer.commit if peer else None)
    square = torch.randn(2048, 2048, device=device)
    found.notes["peak"] = (
        2 * 2048**3 / interleave({"product": lambda: square @ square}, 9)["product"]
    )
    measure_beams(model, peer, rounds, found)
    measure_training(model, peer, rounds, found)
    ours, theirs = reward_jobs(np.random.default_rng(0))
    found.times["cider_reward"] = interleave({"ours": ours, "peer": theirs}, 10 * rounds)
    if theirs:
        found.notes["reward_error"] = float(np.abs(ours() - np.array(theirs())).max())
    return found


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a checkout of ImageCaptioning.pytorch")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("reports"))
    args = parser.parse_args()
    with plain_errors():
        print(write_speed(measure(args.peer, pick_device(args.device), args.rounds), args.out))


if __name__ == "__main__":
    main()
