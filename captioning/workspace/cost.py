"""The number of captioners in a plan, and a rough estimate of the GPU hours that they take."""

import math

from captioning.base.settings import load_settings
from captioning.experiment.plan import Plan, Stage
from captioning.training.config import SelfCriticalConfig, TrainConfig

STEP_SECONDS = 0.03  # not measured: the assumption in docs/operations.md for an eager UpDown step


def _steps(stage: Stage, images: int) -> int:
    config = load_settings(TrainConfig, stage.settings["train"], "train")
    if stage.kind == "self_critical":
        phase = load_settings(SelfCriticalConfig, stage.settings[stage.kind], stage.kind)
        config = phase.schedule(config)
    return config.epochs * math.ceil(images / config.images_per_batch)


def describe_cost(plan: Plan, images: int) -> str:
    """`images` is the size of the data set, or 0 if that is unknown."""
    count = len(plan.of_kind("train"))
    captioners = f"{count} captioner{'' if count == 1 else 's'}"
    steps = sum(_steps(stage, images) for stage in plan.of_kind("train", "self_critical"))
    if not steps:
        return captioners
    hours = float(f"{steps * STEP_SECONDS / 3600:.1g}")  # the assumption merits only one digit
    cost = f"about {hours:,.0f} GPU hours" if hours > 1 else "at most about an hour on a GPU"
    return (
        f"{captioners}. A rough estimate: {cost} of training, for {steps:,} steps at an assumed "
        f"{STEP_SECONDS * 1000:.0f} ms, as if each trained on all {images:,} images. "
        "`captioning doctor --rehearse` times this machine"
    )
