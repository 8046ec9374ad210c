"""Time our training and decoding against ImageCaptioning.pytorch, which is called the peer.

With --no-hub this script needs only torch, NumPy and pyarrow, and no network.
"""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from captioning.base.devices import has_bf16, keep_freed_memory, pick_device
from captioning.base.exits import plain_errors
from captioning.base.kernels import available_backends, onednn_linear
from captioning.base.precision import Precision, using_precision
from captioning.batches.packing import ImageBatch, pack, to_device
from captioning.batches.vocabulary import END, SPECIAL
from captioning.decoding.beam import BeamSearch
from captioning.models.analogy import Analogy, AnalogyOptions
from captioning.models.base import NoOptions
from captioning.models.updown import UpDown
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.objectives import CrossEntropy, Objective, SelfCritical
from captioning.training.optimizer import Optimizer
from captioning.training.trainer import train_step
from measure import inputs
from measure.models import FLICKR8K, PAPERS, ModelSize, make_loader, make_model, make_store
from measure.peer import Peer
from measure.reward import reward_jobs
from measure.speed_page import Measured, write_speed
from measure.timing import TimedJob, interleave

STEPS = 20
BEAMS = {5: 10, 100: 2}  # for each beam width, the number of images in a batch
MODELS = ("updown", "analogy", "butr", "modules", "transformer", "analogy_transformer")


def count_flops(job: TimedJob) -> float:
    def product(x: Any, *rest: Any, out_shape: Any, **more: Any) -> int:
        return int(2 * x[1] * out_shape[0] * out_shape[1])

    packed = ((torch.ops.mkl, "_mkl_linear"), (torch.ops.mkldnn, "_linear_pointwise"))
    known = {getattr(*operation): product for operation in packed if hasattr(*operation)}
    with FlopCounterMode(display=False, custom_mapping=known) as counter:
        job()
    return float(counter.get_total_flops())


def in_precision(precision: Precision, job: TimedJob) -> TimedJob:
    def run() -> Any:
        with using_precision(precision):
            return job()

    return run


def under_autocast(job: TimedJob, device: torch.device) -> TimedJob:
    def run() -> Any:
        with torch.autocast(device.type, torch.bfloat16):
            return job()

    return run


def measure_peaks(device: torch.device, found: Measured) -> None:
    """Measure the FLOP/s of one large matrix product with each back end."""
    square = torch.randn(2048, 2048, device=device)
    jobs: dict[str, TimedJob] = {"torch's default": lambda: square @ square}
    if device.type == "cpu" and "onednn" in available_backends():
        jobs["oneDNN"] = partial(onednn_linear, square, square)
    if has_bf16(device):
        rough = square.bfloat16()
        jobs["bf16"] = lambda: rough @ rough
    found.peaks = {name: 2 * 2048**3 / seconds for name, seconds in interleave(jobs, 9).items()}


def measure_beams(model: UpDown, peer: Peer | None, rounds: int, found: Measured) -> None:
    search, unshared = BeamSearch(model), BeamSearch(model, prune=False)
    found.notes["tables"] = interleave({"tables": lambda: BeamSearch(model)}, 1)["tables"]
    for width, count in BEAMS.items():
        regions, name = inputs.regions(count).to(model.device), f"beam_{width}"
        given = ImageBatch(regions), width, STEPS
        ours = partial(search, *given)
        theirs = partial(peer.beam, regions, width) if peer else None
        jobs: dict[str, TimedJob | None] = {"ours": ours, "peer": theirs}
        jobs["unshared"] = partial(unshared, *given)
        if width == 5 and has_bf16(model.device):
            rough = in_precision("bf16", partial(BeamSearch, model))()
            jobs["bf16"] = in_precision("bf16", partial(rough, *given))
            jobs["autocast"] = theirs and under_autocast(theirs, model.device)
        times = {job: seconds / count for job, seconds in interleave(jobs, rounds).items()}
        found.add(name, times, count_flops(ours) / count)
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
        partial(train_step, each.train(), Optimizer(each, config), batch, packed)
        for each in (model, analogy)
    )
    theirs = partial(peer.train_step, regions, *peer.pad(texts, device)) if peer else None
    jobs: dict[str, TimedJob | None] = {"ours": ours, "peer": theirs, "analogy": rac}
    if has_bf16(device):
        jobs["bf16"] = in_precision("bf16", ours)
        jobs["autocast"] = theirs and partial(theirs, autocast=True)
    times = interleave(jobs, 2 * rounds)
    found.add("train_step", times, count_flops(ours))
    own = {"ours": times["analogy"]} | {name: times[name] for name in times if name == "peer"}
    found.add("analogy_step", own, count_flops(rac))
    found.notes["tokens"] = len(packed.targets)


def measure_reranking(device: torch.device, rounds: int, found: Measured) -> None:
    from measure.rerank import largest_error, rerank_jobs  # late: it needs open_clip

    ours, theirs, beams = rerank_jobs(device)
    times = interleave({"ours": ours, "peer": theirs}, rounds)
    each = {job: seconds / beams for job, seconds in times.items()}
    found.add("rerank_100", each, count_flops(ours) / beams)
    found.notes["rerank_error"] = largest_error(ours(), theirs())


def measure_lm(device: torch.device, rounds: int, found: Measured) -> None:
    from measure.lm_step import lm_jobs  # late: it needs transformers and PEFT

    ours, theirs = (in_precision("fp32", job) for job in lm_jobs(device))
    found.add("lm_step", interleave({"ours": ours, "peer": theirs}, rounds), count_flops(ours))


def _step(objective: Objective[Any], size: ModelSize) -> TimedJob:
    model, config = objective.model, size.train
    objective.begin_epoch(0)
    batch = objective.load(np.arange(size.images), np.random.default_rng(0))
    optimizer = Optimizer(model, config)

    def step() -> None:
        optimizer.zero_grad()
        objective.backward(batch)
        optimizer.step()

    return step


def measure_models(size: ModelSize, device: torch.device, rounds: int) -> dict[str, float]:
    """Time a training step of every architecture, and a self-critical step of UpDown."""
    with TemporaryDirectory() as scratch:
        store, jobs = make_store(Path(scratch), size, 4 * size.images), {}
        images, config = np.arange(len(store)), size.train
        for name in (*MODELS, "self_critical"):
            model = make_model(name if name in MODELS else "updown", size).to(device)
            loader = make_loader(store, size, model.needs_prototypes)
            objective: Objective[Any] = CrossEntropy(model, loader, images, config)
            if name not in MODELS:
                objective = SelfCritical(model, loader, images, SelfCriticalConfig(), config)
            jobs[name] = _step(objective, size)
        return interleave(jobs, rounds)


def measure(checkout: Path | None, device: torch.device, rounds: int, hub: bool) -> Measured:
    keep_freed_memory()  # applies to the whole process, so the peer benefits too
    torch.manual_seed(0)
    model = UpDown(inputs.NETWORK, inputs.WORDS, inputs.WIDTH, NoOptions()).to(device)
    model.output.bias.detach()[: len(SPECIAL)] = -30  # no caption ends early, on either side
    peer = Peer(checkout, model) if checkout else None
    found = Measured(device, rounds, peer.commit if peer else None)
    measure_peaks(device, found)
    with using_precision("fp32"):
        measure_beams(model, peer, rounds, found)
        measure_training(model, peer, rounds, found)
        for name, size in (("coco", PAPERS), ("flickr8k", FLICKR8K)):
            found.models[name] = measure_models(size, device, rounds)
    if hub:
        measure_reranking(device, rounds, found)
        measure_lm(device, rounds, found)
    ours, theirs = reward_jobs(np.random.default_rng(0))
    found.add("cider_reward", interleave({"ours": ours, "peer": theirs}, 10 * rounds))
    if theirs:
        found.notes["reward_error"] = float(np.abs(ours() - np.array(theirs())).max())
    return found


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a checkout of ImageCaptioning.pytorch")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("reports"))
    parser.add_argument("--no-hub", action="store_true", help="leave out rerank_100 and lm_step")
    args = parser.parse_args()
    with plain_errors():
        found = measure(args.peer, pick_device(args.device), args.rounds, not args.no_hub)
        print(write_speed(found, args.out))


if __name__ == "__main__":
    main()
