"""The kinds of score, each as statistics that add up over images, which `estimates.py` resamples.

A "share" is a proportion, or a mean of proportions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 100
NOISE = 1e-12  # the rounding error of floating-point sums
TIE = 2.5  # two rates within this many standard errors of each other may be equal

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measure:
    """A score as a function of statistics that add up over images, so that it can be resampled."""

    statistics: NDArray[Any]  # [images, k]; rows may be missing at the end, and count as zero
    from_totals: Callable[[Floats], Floats]  # [draws, k] to [draws]
    # Maps the statistics to the number of images behind each rate: [terms, groups averaged].
    sizes: Callable[[NDArray[Any]], Floats]
    is_share: bool = False
    signed: bool = False  # the score runs from -1 to 1
    lower_is_better: bool = False
    unit: float = 0  # an image's value may lie this far from the mean, even if none has so far
    # Maps the totals [k] to how far noise may have made the score look worse than it is.
    bias: Callable[[Floats], float] | None = None

    def take(self, rows: NDArray[np.int64]) -> "Measure":
        return replace(self, statistics=self.statistics[rows])

    def placed_at(self, rows: Sequence[int]) -> "Measure":
        """Move the statistics to these rows, for a score that was computed on a subset of the images."""
        statistics = np.zeros((max(rows) + 1, self.statistics.shape[1]))
        statistics[list(rows)] = self.statistics
        return replace(self, statistics=statistics)


def _columns(*parts: ArrayLike) -> NDArray[Any]:
    return np.hstack([np.reshape(part, (np.shape(part)[0], -1)) for part in parts])


def _mean_where_defined(values: Floats) -> Floats:
    means: Floats = np.nansum(values, 1) / (~np.isnan(values)).sum(1)
    return means


def _images_behind(counts: NDArray[Any]) -> Floats:
    """Estimate each column's effective number of images: its total divided by its largest count.

    The counts within one image are not independent, so this errs on the low side.
    """
    sizes: Floats = counts.sum(0) / np.maximum(counts.max(0, initial=0), NOISE)
    return sizes


def share(hits: ArrayLike, among: ArrayLike, lower_is_better: bool = False) -> Measure:
    """Σ hits / Σ among for each column, then the mean over the columns where that is defined."""

    def from_totals(totals: Floats) -> Floats:
        sums, counts = np.split(totals, 2, axis=1)
        with np.errstate(invalid="ignore"):
            return _mean_where_defined(sums / counts)

    def sizes(statistics: NDArray[Any]) -> Floats:
        images = _images_behind(np.split(statistics, 2, axis=1)[1])
        return images[None, images > 0]

    return Measure(_columns(hits, among), from_totals, sizes, True, False, lower_is_better)


def _bias_of_largest(hits: Floats, counts: Floats) -> float:
    """Bound the bias from taking the largest of several noisy rates, which averaging keeps.

    The arguments are [rates, columns]. Where the rates may be equal, the interval is extended as if
    their mean had been taken.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = hits / counts
        best = np.nan_to_num(rates, nan=-1).argmax(0)[None]
        best_hits, best_counts = (np.take_along_axis(each, best, 0) for each in (hits, counts))
        gaps = best_hits / best_counts - rates
        pooled = (hits + best_hits + 1) / (counts + best_counts + 2)
        tied = gaps < TIE * np.sqrt(pooled * (1 - pooled) * (1 / counts + 1 / best_counts))
    return float((np.where(tied, gaps, 0).sum(0) / np.maximum(tied.sum(0), 1)).mean())


def largest_share(hit: NDArray[np.bool_], *groups: ArrayLike) -> Measure:
    """Each column's largest hit rate over the groups of images, as a rate of false alarms.

    The result is the mean over the columns that have an image in some group.
    """

    def from_totals(totals: Floats) -> Floats:
        hits, counts = totals.reshape(len(totals), 2, len(groups), -1).transpose(1, 2, 0, 3)
        with np.errstate(invalid="ignore"):
            return _mean_where_defined(np.fmax.reduce(hits / counts))

    def sizes(statistics: NDArray[Any]) -> Floats:
        images = _images_behind(np.split(statistics, 2, axis=1)[1]).reshape(len(groups), -1)
        return images[:, images.any(0)]

    def bias(totals: Floats) -> float:
        hits, counts = totals.reshape(2, len(groups), -1)
        return _bias_of_largest(hits[:, counts.any(0)], counts[:, counts.any(0)])

    statistics = _columns(*(np.logical_and(hit, group) for group in groups), *groups)
    return Measure(statistics, from_totals, sizes, is_share=True, lower_is_better=True, bias=bias)


def net_share(hit: ArrayLike, shown: ArrayLike, *controls: ArrayLike) -> Measure:
    """Each column's hit rate on the `shown` images, minus the largest of its control rates.

    The result is the mean over the columns that have shown images and at least one control image.
    A hit may be a fraction, such as the share of an image's samples that say a pair.
    """
    groups = (shown, *controls)

    def defined(counts: Floats) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = (counts[0] > 0) & (counts[1:] > 0).any(0)
        return found

    def from_totals(totals: Floats) -> Floats:
        hits, counts = totals.reshape(len(totals), 2, len(groups), -1).transpose(1, 2, 0, 3)
        with np.errstate(invalid="ignore"):
            rates = hits / counts
            return _mean_where_defined(rates[0] - np.fmax.reduce(rates[1:]))

    def sizes(statistics: NDArray[Any]) -> Floats:
        images = _images_behind(np.split(statistics, 2, axis=1)[1]).reshape(len(groups), -1)
        return images[:, defined(images)]

    def bias(totals: Floats) -> float:
        hits, counts = totals.reshape(2, len(groups), -1)
        return _bias_of_largest(hits[1:, defined(counts)], counts[1:, defined(counts)])

    statistics = _columns(*(np.multiply(hit, group) for group in groups), *groups)
    return Measure(statistics, from_totals, sizes, is_share=True, signed=True, bias=bias)


def auc(scores: Floats, positive: NDArray[np.bool_], negative: NDArray[np.bool_]) -> Measure:
    """The chance that a positive image scores above a negative one, where a tie counts half.

    Scores are put into BINS of equal size, so that the statistics add up over images.
    """
    edges = np.unique(np.quantile(scores[positive | negative], np.linspace(0, 1, BINS + 1)[1:-1]))
    in_bin = np.searchsorted(edges, scores)[:, None] == np.arange(len(edges) + 1)

    def from_totals(totals: Floats) -> Floats:
        high, low = np.split(totals, 2, axis=1)
        wins: Floats = (high * (low.cumsum(1) - low / 2)).sum(1) / (high.sum(1) * low.sum(1))
        return wins

    def sizes(statistics: NDArray[Any]) -> Floats:
        return np.array([[float(half.sum())] for half in np.split(statistics, 2, axis=1)])

    statistics = _columns(in_bin & positive[:, None], in_bin & negative[:, None])
    return Measure(statistics, from_totals, sizes, is_share=True)


def mean(values: ArrayLike, unit: float = 0) -> Measure:
    """The mean over the images whose value is not NaN."""
    return replace(share(np.nan_to_num(values), ~np.isnan(values)), is_share=False, unit=unit)


def corpus_score(
    statistics: NDArray[Any], from_totals: Callable[[Floats], Floats], evidence: int
) -> Measure:
    """A corpus-level score such as BLEU. Its sample size is the nonzero rows of column `evidence`."""

    def sizes(rows: NDArray[Any]) -> Floats:
        return np.full((1, 1), float(np.count_nonzero(rows[:, evidence])))

    return Measure(statistics, from_totals, sizes)
