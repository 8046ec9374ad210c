"""Fitting a profile's training schedules to the size of a user's data set."""

from collections.abc import Sequence
from typing import Any

from captioning.datasets.dataset import Example
from captioning.training.config import ComposeConfig

# About the images of flickr8k's held-out splits, which its schedules are for.
PROFILE_TRAINING = 4800
PROFILE_BATCH = 20
LEAST_EPOCHS = 2  # that so many images need. Fewer images need more, by the square root
MOST_EPOCHS = 8
DROPOUT_PER_EPOCH, MOST_DROPOUT = 0.05, 0.35
LEAST_BATCH = 8
LEAST_COUNT = 8  # of a word that the composer may use


def fit_short_recipe(params: Any, images: int) -> list[str]:
    """Give the short training recipe enough steps on few images, and return what was changed.

    On 600 images, CNM was far from trained after 136 steps, and 300 steps were enough.
    """
    share, train = max(images, 1) / PROFILE_TRAINING, params["train"]
    if share >= 1 or train.get("optimizer") != "muon":
        return []
    epochs = min(max(round(LEAST_EPOCHS / share**0.5), train["epochs"]), MOST_EPOCHS)
    batch = min(max(round(PROFILE_BATCH * share**0.25), 2), train["images_per_batch"])
    dropout = min(round(DROPOUT_PER_EPOCH * epochs, 2), MOST_DROPOUT)
    changed = []
    for section, key, value in (
        ("train", "epochs", epochs),
        ("train", "images_per_batch", batch),
        ("network", "dropout", max(dropout, params["network"]["dropout"])),
    ):
        if params[section][key] != value:
            params[section][key] = value
            changed.append(f"{section}.{key} to {value}")
    return changed


def fit_schedules(params: Any, images: int, examples: Sequence[Example]) -> None:
    """With less data than the profile's, take more epochs or smaller batches, for enough steps."""
    fit_short_recipe(params, images)
    share = min(images / PROFILE_TRAINING, 1)
    for helper in (params[name] for name in ("entities", "evidence", "planner")):
        helper["batch_size"] = max(round(helper["batch_size"] * share), LEAST_BATCH)
        if "min_count" in helper:
            helper["min_count"] = max(round(helper["min_count"] * share), LEAST_COUNT)
    for model in params["models"].values():
        if "compose" in model.get("train", {}):
            least = max(round(ComposeConfig.min_count * share), LEAST_COUNT)
            model["train"]["compose"]["min_count"] = least
