"""Lifts the limits of 16 and 20 words that earlier releases wrote into a user's params.yaml."""

from contextlib import suppress
from typing import Any

import numpy as np

from captioning.base.errors import CaptioningError
from captioning.batches.lengths import PAPERS_DECODING, PAPERS_TRAINING, training_limit
from captioning.datasets.dataset import read_captions
from captioning.language.tokens import words
from captioning.store.layout import DATASET, PARAMS
from captioning.workspace.params_file import edit_params, load_params

WRITTEN = {
    ("train", "max_words"): PAPERS_TRAINING,
    ("train", "validation_max_words"): PAPERS_DECODING,
    ("decode", "max_words"): PAPERS_DECODING,
}
PUBLISHED = ("scenes", "flickr8k", "coco")  # the data sets that the profiles were written for


def _are_short() -> bool:
    """If the prepared captions fit the old limits, lifting them would retrain for nothing."""
    with suppress(CaptioningError):  # the data set has not been prepared
        lengths = np.array([len(words(text)) for text in read_captions(DATASET).texts])
        return training_limit(lengths) == PAPERS_TRAINING
    return False


def _old_limits(params: Any) -> list[str]:
    """Earlier releases had no `decode.no_repeat`, so beside that key a limit is the user's choice."""
    with suppress(KeyError, TypeError, AttributeError):  # the check of params.yaml names the fault
        if params["prepare"]["dataset"] not in PUBLISHED and "no_repeat" not in params["decode"]:
            return [f"{s}.{key}" for (s, key), old in WRITTEN.items() if params[s].get(key) == old]
    return []


def lift_old_limits() -> list[str]:
    """Call this in the workspace. Says what it changed."""
    keys = _old_limits(load_params(PARAMS))
    if not keys or _are_short():
        return []
    edit_params(PARAMS, dict.fromkeys([*keys, "decode.no_repeat"]))
    return [
        f"Set {', '.join(keys)} to null in {PARAMS}, so that the limits on length follow your "
        "training captions. An earlier release had written 16 and 20 words there, which cut longer "
        "captions. The models will be trained again. To keep them instead, put those numbers back "
        "before `dvc repro`."
    ]
