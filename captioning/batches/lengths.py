"""Limits on caption length, in tokens, that are derived from the training captions."""

import math

import numpy as np
from numpy.typing import NDArray

type Lengths = NDArray[np.integer]

WHOLE = 0.99  # the share of the training captions that must not be truncated
# The papers' limits for training and decoding. Derived limits are never lower, and keep this ratio.
PAPERS_TRAINING, PAPERS_DECODING = 16, 20
LONG = 24  # above this median length, captions count as long descriptions


def training_limit(lengths: Lengths) -> int:
    return max(int(np.quantile(lengths, WHOLE, method="inverted_cdf")), PAPERS_TRAINING)


def decoding_limit(lengths: Lengths, min_words: int = 0) -> int:
    return math.ceil(max(training_limit(lengths), min_words) * PAPERS_DECODING / PAPERS_TRAINING)


def description_length(lengths: Lengths, max_words: int) -> int:
    """Return the minimum length to decode for long descriptions, or 0 for short captions.

    It is the median length, capped so that there is room to finish a sentence before `max_words`.
    """
    aim = min(int(np.median(lengths)), max_words * PAPERS_TRAINING // PAPERS_DECODING)
    return aim if aim > LONG else 0
