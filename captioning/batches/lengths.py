"""Limits on the length of a caption that follow the training captions. Lengths count tokens."""

import math

import numpy as np
from numpy.typing import NDArray

type Lengths = NDArray[np.integer]

WHOLE = 0.99  # the share of the training captions that the limit leaves whole
# The papers' limits. A limit that follows the data is never lower, and keeps their ratio.
PAPERS_TRAINING, PAPERS_DECODING = 16, 20
LONG = 24  # captions whose median length is above this are descriptions


def training_limit(lengths: Lengths) -> int:
    return max(int(np.quantile(lengths, WHOLE, method="inverted_cdf")), PAPERS_TRAINING)


def decoding_limit(lengths: Lengths, min_words: int = 0) -> int:
    return math.ceil(max(training_limit(lengths), min_words) * PAPERS_DECODING / PAPERS_TRAINING)


def description_length(lengths: Lengths, max_words: int) -> int:
    """The length for decoding to aim at, which leaves room to end a sentence. 0 for short captions."""
    aim = min(int(np.median(lengths)), max_words * PAPERS_TRAINING // PAPERS_DECODING)
    return aim if aim > LONG else 0
