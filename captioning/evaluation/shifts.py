"""Detects a run of captions that is shifted against its images, as after a dropped batch.

Each caption is compared with the references of the images near its own in some order. For one
offset, a row's gain is the log ratio of the caption's fit at that offset to its fit to its own image,
or to the images around that offset if that is higher. A captioner that is merely bad fits no offset
better than the next one, so its gains do not add up. The run with the largest sum is found as in
Page's CUSUM test (1954).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array

REACH = 512  # the largest offset that is tried, in either direction
AROUND = 33  # chance is the mean fit over this many offsets, as similar images may be adjacent
BEST_FIT = 4  # standard deviations above a caption's mean fit; no single row counts for more
COST = 0.2  # subtracted from each row's gain, so that a long run needs a steady gain
FALSE_REFUSALS = (
    1e-3  # the probability of a false alarm, if rows and offsets were independent tests
)
BLOCK = 512  # rows in memory


class Shift(NamedTuple):
    """The captions of rows `first` to `last` describe the images `offset` rows further on."""

    first: int
    last: int
    offset: int
    clearest: int  # the row that shows the shift best


def _gains(
    captions: csr_array, images: csr_array, offsets: NDArray[np.int64]
) -> Iterator[NDArray[np.float32]]:
    """Blocks of shape (rows, offsets). An offset past the last image wraps around to the first."""
    count, reach = images.shape[0], len(offsets) // 2
    for start in range(0, count, BLOCK):
        said = captions[start : start + BLOCK]
        rows, used = np.arange(said.shape[0]), np.unique(said.indices)
        near = images[np.arange(start - reach, start + len(rows) + reach) % count]
        fit = said[:, used] @ near[:, used].T.toarray()
        fit = np.lib.stride_tricks.sliding_window_view(fit, len(offsets), axis=1)[rows, rows]
        fit = (fit - fit.mean(1, keepdims=True)) / fit.std(1, keepdims=True).clip(1e-3)
        fit = fit.clip(max=BEST_FIT)
        chance = np.log(uniform_filter1d(np.exp(fit), min(AROUND, len(offsets)), axis=1))
        yield fit - np.maximum(chance, fit[:, [reach]]) - COST


def find_shift(captions: csr_array, images: csr_array) -> Shift | None:
    """The earliest shifted run. The matrices hold word vectors of captions and of references."""
    count = images.shape[0]
    reach = min(REACH, count // 2)
    offsets = np.arange(-reach, reach + 1)
    enough = math.log(count * len(offsets) / FALSE_REFUSALS)
    running = np.zeros(len(offsets), np.float32)
    for gain in (row for block in _gains(captions, images, offsets) for row in block):
        running = np.maximum(running + gain, 0)
        if running.max() > enough:
            break
    else:
        return None
    column = int(running.argmax())
    gains = np.concatenate([b[:, column].copy() for b in _gains(captions, images, offsets)])
    sums = np.concatenate([[0], gains.cumsum(dtype=float)])
    heights = sums - np.minimum.accumulate(sums)
    found = int(np.argmax(heights >= min(enough, heights.max())))
    first = int(sums[:found].argmin())
    end = found + int(sums[found:].argmax())
    return Shift(first, end - 1, int(offsets[column]), first + int(gains[first:end].argmax()))
