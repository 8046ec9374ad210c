"""Time how soon our UpDown reaches the best validation CIDEr of the peer's, on Flickr8k."""

import math
import time
from argparse import ArgumentParser
from contextlib import chdir, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from captioning.base.devices import precision_on, tune_process
from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import digest, write_json
from captioning.base.hardware import describe_hardware
from captioning.base.precision import using_precision
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.models.base import Captioner, NetworkConfig, NoOptions
from captioning.models.updown import UpDown
from captioning.reporting.markdown import in_points, table
from captioning.store.digests import path_digest
from captioning.store.layout import ARTIFACTS, SplitFiles
from captioning.training.config import TrainConfig
from captioning.training.objectives import CrossEntropy, Objective
from captioning.training.trainer import Validation, train
from captioning.workspace.profiles import load_profile
from measure.peer import peer_commit
from measure.peer_training import PeerObjective
from measure.speed_report import record

PEER_RATES = (0.001, 0.002, 0.004)
SWEEP_EPOCHS = 5  # for which the peer tries each rate
# The peer trains for many more epochs than ours, and so needs more dropout than the profile has.
PEER_BATCH, PEER_DROPOUT = 20, 0.35
PATIENCE = 3  # epochs without a better validation CIDEr, after which the peer stops
SEEDS = (0, 1)  # the peer, which is slow, runs at the first alone
FILES = SplitFiles("standard")
SWEEP = ARTIFACTS / "time_to_cider"  # the untimed runs that choose the peer's learning rate
METHOD = """\
`make time-to-cider` trains ImageCaptioning.pytorch's UpDown ({peer_commit}) and ours, in turn, on
Flickr8k's standard split. Both get the `flickr8k` profile's SigLIP features and network size, in
{precision}. Both use this project's choice of matrix products, which on AMD's processors helps the peer.
The peer's model, loss and initial weights run in our training loop, with the schedule of its `updown.yml`,
batches of {batch} images and dropout {dropout}, until {patience} epochs bring no better CIDEr. Its
learning rate is {peer_rate}, the best of three on validation after {trial} epochs ({sweep}).
Ours uses the profile's recipe, which was chosen on validation. Both are scored after each epoch, by one
beam search of width {beam} on all validation images. That scoring is not timed. The test CIDEr is that of
each run's best epoch on validation. {hardware}."""


class NoLongerImproving(Exception):
    pass


@dataclass
class LearningCurve:
    """After each epoch: the seconds of training so far, without validation, and the CIDEr."""

    seconds: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    test: float = math.nan  # of the epoch with the best validation CIDEr

    def seconds_to(self, cider: float) -> float | None:
        reached = zip(self.seconds, self.validation, strict=True)
        return next((seconds for seconds, score in reached if score >= cider), None)


class Race:
    """Trains both sides with the features, split and network of the flickr8k profile."""

    def __init__(self, checkout: Path) -> None:
        require(
            FILES.vocabulary.exists() and FILES.regions.exists(),
            f"run `dvc repro regions@base vocabulary@standard` in {Path.cwd()} first",
        )
        profile = load_profile("flickr8k")
        self.checkout, self.loader = checkout, open_loader(FILES)
        self.split = Split.read(FILES.split)
        self.network = load_settings(NetworkConfig, profile["network"], "network")
        self.peer_network = replace(self.network, dropout=PEER_DROPOUT)
        self.config = load_settings(TrainConfig, profile["train"], "train")
        scoring = replace(self.config, validation_images=len(self.loader.store))
        self.validate, self.test = (
            Validation(self.loader, part, scoring, self.split.train)
            for part in (self.split.val, self.split.test)
        )

    def ours(self, seed: int) -> LearningCurve:
        began, loader = time.perf_counter(), self.loader
        torch.manual_seed(seed)
        model = UpDown(self.network, len(loader.vocabulary), loader.store.width, NoOptions())
        objective = CrossEntropy(model, loader, self.split.train, self.config)
        return self._run(objective, self.config, seed, began)

    def peer(self, seed: int, rate: float, epochs: int = TrainConfig.epochs) -> LearningCurve:
        """The schedule is that of the peer's updown.yml, which `TrainConfig` has as its defaults."""
        config = TrainConfig(epochs, PEER_BATCH, learning_rate=rate)
        began = time.perf_counter()
        torch.manual_seed(seed)
        given = self.checkout, self.peer_network, self.loader, self.split.train, config
        return self._run(PeerObjective(*given), config, seed, began)

    def _run(
        self, objective: Objective[Any], config: TrainConfig, seed: int, began: float
    ) -> LearningCurve:
        curve, best, validating = LearningCurve(), dict[str, torch.Tensor](), 0.0

        def validate(model: Captioner) -> float:
            nonlocal validating
            paused = time.perf_counter()
            curve.seconds.append(paused - began - validating)
            score = self.validate(model)
            if score > max(curve.validation, default=-1):
                best.update({name: x.clone() for name, x in model.state_dict().items()})
            curve.validation.append(score)
            print(f"  {curve.seconds[-1]:.0f} s: validation CIDEr {score:.3f}", flush=True)
            if max(curve.validation) not in curve.validation[-PATIENCE:]:
                raise NoLongerImproving
            validating += time.perf_counter() - paused
            return score

        with suppress(NoLongerImproving):
            train(objective, self.split.train, validate, config, seed)
        objective.model.load_state_dict(best)
        curve.test = self.test(objective.model)
        return curve

    def swept(self, rate: float) -> list[float]:
        """Return the peer's validation CIDEr at each epoch, from an earlier run if there was one."""
        inputs = [path_digest(path) for path in (FILES.regions, FILES.split, FILES.vocabulary)]
        setup = [asdict(self.peer_network), PEER_BATCH, SWEEP_EPOCHS, peer_commit(self.checkout)]
        path = SWEEP / f"{rate}-{digest([inputs, setup])}.json"
        if not path.exists():
            print(f"The peer at a learning rate of {rate}", flush=True)
            write_json(path, self.peer(SEEDS[0], rate, SWEEP_EPOCHS).validation)
        return list(read_json(path))


def measure(race: Race) -> dict[str, Any]:
    sweep = {rate: race.swept(rate) for rate in PEER_RATES}
    rate = max(sweep, key=lambda rate: max(sweep[rate]))
    print(f"Ours at seeds {SEEDS}, then the peer at a learning rate of {rate}", flush=True)
    curves = [("Ours", seed, race.ours(seed)) for seed in SEEDS]
    peer = race.peer(SEEDS[0], rate)
    target = max(peer.validation)
    runs = [
        {"side": side, "seed": seed, "to_target": curve.seconds_to(target), **asdict(curve)}
        for side, seed, curve in [("The peer", SEEDS[0], peer), *curves]
    ]
    theirs, *own = (run["to_target"] for run in runs)
    mine = sum(own) / len(own) if all(own) else None
    return {
        "ours": mine,
        "peer": theirs,
        "ratio": mine and theirs / mine,
        "target": target,
        "hardware": describe_hardware(),
        "precision": precision_on(torch.device("cpu")),
        "peer_commit": peer_commit(race.checkout),
        "peer_rate": rate,
        "peer_sweep": {str(rate): scores for rate, scores in sweep.items()},
        "runs": runs,
    }


def describe(found: dict[str, Any], config: TrainConfig) -> list[str]:
    rows = [
        [
            run["side"],
            run["seed"],
            f"{run['to_target']:.0f}" if run["to_target"] else "never",
            len(run["seconds"]),
            in_points(max(run["validation"])),
            in_points(run["test"]),
        ]
        for run in found["runs"]
    ]
    header = ["Side", "Seed", "Seconds to the peer's best", "Epochs run", "Best validation CIDEr"]
    verdict = "Our UpDown does not reach the peer's best validation CIDEr at every seed."
    if found["ratio"]:
        verdict = (
            f"Our UpDown reaches the peer's best validation CIDEr **{found['ratio']:.1f}×** sooner."
        )
    sweep = ", ".join(f"{in_points(max(s))} at {rate}" for rate, s in found["peer_sweep"].items())
    sizes = {"batch": PEER_BATCH, "beam": config.validation_beam, "patience": PATIENCE}
    method = METHOD.format(**found, **sizes, dropout=PEER_DROPOUT, trial=SWEEP_EPOCHS, sweep=sweep)
    return [verdict, table([*header, "Test CIDEr"], rows), method]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workspace", type=Path, help="a workspace of the flickr8k profile")
    add("--peer", type=Path, required=True, help="a checkout of ImageCaptioning.pytorch")
    add("--out", type=Path, default=Path("reports"))
    add("--sweep-only", action="store_true", help="only choose the peer's rate, which is not timed")
    args = parser.parse_args()
    checkout, out = args.peer.absolute(), args.out.absolute()
    tune_process()
    with plain_errors(), chdir(args.workspace), using_precision("auto"):
        race = Race(checkout)
        if args.sweep_only:
            print({rate: max(race.swept(rate)) for rate in PEER_RATES})
        else:
            found = measure(race)
            blocks = describe(found, race.config)
            print(record(out, "Time to a trained captioner", blocks, {"time_to_cider": found}))


if __name__ == "__main__":
    main()
