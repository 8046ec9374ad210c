"""Fitting a profile's training schedules to the size of a user's data set."""

from collections.abc import Sequence
from typing import Any

from captioning.datasets.dataset import Example
from captioning.training.config import ComposeConfig

# About the images of flickr8k's held-out splits, which its schedules are for.
PROFILE_TRAINING = 4800
MOST_EPOCHS = 8
LEAST_BATCH = 8
LEAST_COUNT = 8  # of a word that the composer may use


def fit_schedules(params: Any, images: int, examples: Sequence[Example]) -> None:
    """With less data than the profile's, take more epochs or smaller batches, for enough steps."""
    share, train = min(images / PROFILE_TRAINING, 1), params["train"]
    # An eighth of the images gets twice the epochs. More would overfit.
    train["epochs"] = min(round(train["epochs"] / share ** (1 / 3)), MOST_EPOCHS)
    for helper in (params[name] for name in ("entities", "evidence", "planner")):
        helper["batch_size"] = max(round(helper["batch_size"] * share), LEAST_BATCH)
        if "min_count" in helper:
            helper["min_count"] = max(round(helper["min_count"] * share), LEAST_COUNT)
    for model in params["models"].values():
        if "compose" in model.get("train", {}):
            least = max(round(ComposeConfig.min_count * share), LEAST_COUNT)
            model["train"]["compose"]["min_count"] = least
