"""About how long each stage takes on a CPU, from the number of pictures in the data set."""

import os
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from captioning.batches.lengths import LONG
from captioning.datasets.dataset import Example
from captioning.experiment.plan import Plan, Stage
from captioning.vision.image_part import ImagePart


class Cost(NamedTuple):
    """A stage's cost in CPU seconds, as measured in the run of docs/tutorial.md."""

    start: float  # which one core spends, on loading libraries and weights
    per_picture: float = 0  # which the cores share


COSTS = {
    "prepare": Cost(1, 0.003),
    "parse": Cost(5, 0.01),
    "entities": Cost(3, 0.02),
    "evidence": Cost(12, 0.03),
    "frequencies": Cost(3, 0.002),
    "decode": Cost(4, 0.02),  # for each system
    "evaluate": Cost(8, 0.005),
    "diagnose": Cost(7, 0.004),  # for each trained model
    "report": Cost(12, 0.01),
}
OTHER_STAGE = Cost(3)
PER_EPOCH = {"updown": 0.02}  # for a picture
PER_EPOCH_OTHERS = 0.032  # as RAC
UNMEASURED_PICTURE = 0.25  # for the progress bar, if an extractor or embedder declares no time
ON_TEXT = ("parse", "train", "self_critical", "decode", "evaluate", "diagnose")
DESCRIPTION_WORDS = 36  # a description this long costs as much as five short captions
MOST_CORES = 8  # beyond which such small batches are taken to gain nothing


def _cost(stage: Stage) -> Cost:
    cost, settings = COSTS.get(stage.kind, OTHER_STAGE), stage.settings
    if stage.kind in ("train", "self_critical"):
        each = PER_EPOCH.get(settings["architecture"], PER_EPOCH_OTHERS)
        return Cost(4, each * settings[stage.kind].get("epochs", 30))
    if repeated := {"decode": "systems", "diagnose": "networks"}.get(stage.kind):
        return Cost(cost.start, cost.per_picture * len(settings[repeated]))
    if isinstance(stage.part, ImagePart):
        start = 8 if "weights" in stage.part.needs else OTHER_STAGE.start
        known = stage.part.seconds_per_picture
        return Cost(start, UNMEASURED_PICTURE if known is None else known)
    return cost


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def text_load(examples: Sequence[Example]) -> float:
    """How many times longer than with short captions the stages that read or write text take."""
    lengths = [len(text.split()) for example in examples for text in example.captions]
    is_long = lengths and median(lengths) > LONG
    return max(sum(lengths) / len(examples) / DESCRIPTION_WORDS, 1) if is_long else 1


def stage_seconds(plan: Plan, pictures: int, load: float = 1) -> dict[str, float]:
    """`load` is the data's `text_load`."""
    each_core, seconds = pictures / min(cores(), MOST_CORES), {}
    for name, stage in plan.stages.items():
        start, per_picture = _cost(stage)
        seconds[name] = start + per_picture * each_core * (load if stage.kind in ON_TEXT else 1)
    return seconds


def _in_words(seconds: float) -> str:
    minutes = max(round(seconds / 60), 2)
    return f"{minutes} minutes" if minutes < 100 else f"{minutes / 60:.0f} hours"


def forecast(plan: Plan, pictures: int, load: float = 1) -> str:
    """The costs are those of a grid on a CPU. `pictures` is 0 where they have not been counted."""
    parts = (stage.part for stage in plan.stages.values() if isinstance(stage.part, ImagePart))
    if not pictures or any(part.seconds_per_picture is None for part in parts):
        return "`captioning doctor --rehearse`, in the workspace, measures how long this takes."
    whole = _in_words(sum(stage_seconds(plan, pictures, load).values()))
    return (
        f"The whole run takes about {whole} on this machine's {cores()} CPU cores, and less on a GPU. "
        "Downloading the encoders comes on top, the first time."
    )
