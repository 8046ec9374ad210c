"""Scores with 95% bootstrap intervals over images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
CHUNK = 2048  # images whose weights are floats at one time

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measure:
    """A score as a function of statistics that add up over images, so that it can be resampled."""

    statistics: NDArray[Any]  # [images, k]; rows may be missing at the end, and count as zero
    from_totals: Callable[[Floats], Floats]  # [draws, k] to [draws]

    def take(self, rows: NDArray[np.int64]) -> "Measure":
        return Measure(self.statistics[rows], self.from_totals)


def _columns(*parts: ArrayLike) -> NDArray[Any]:
    return np.hstack([np.reshape(part, (np.shape(part)[0], -1)) for part in parts])


def _mean_where_defined(values: Floats) -> Floats:
    means: Floats = np.nansum(values, 1) / (~np.isnan(values)).sum(1)
    return means


def mean_of_ratios(above: ArrayLike, below: ArrayLike) -> Measure:
    """Σ above / Σ below for each column, then the mean over the columns where that is defined."""

    def from_totals(totals: Floats) -> Floats:
        sums, counts = np.split(totals, 2, axis=1)
        with np.errstate(invalid="ignore"):
            return _mean_where_defined(sums / counts)

    return Measure(_columns(above, below), from_totals)


def mean_of_gaps(hit: NDArray[np.bool_], first: ArrayLike, second: ArrayLike) -> Measure:
    """A column's share of hits among the `first` images, less that among the `second`.

    Then the mean over the columns that have images of both kinds.
    """

    def from_totals(totals: Floats) -> Floats:
        hits, images, other_hits, others = np.split(totals, 4, axis=1)
        with np.errstate(invalid="ignore"):
            return _mean_where_defined(hits / images - other_hits / others)

    parts = np.logical_and(hit, first), first, np.logical_and(hit, second), second
    return Measure(_columns(*parts), from_totals)


def mean(values: ArrayLike) -> Measure:
    """The mean over the images whose value is not NaN."""
    return mean_of_ratios(np.nan_to_num(values), ~np.isnan(values))


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN if no image counts
    draws: Floats

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.nanpercentile(self.draws, [2.5, 97.5])
        return float(low), float(high)

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies wholly above or below zero; otherwise 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired, for two estimates from the same `Bootstrap`."""
        return Estimate(self.value - other.value, self.draws - other.draws)


def average(estimates: Sequence[Estimate], weights: Sequence[int] | None = None) -> Estimate:
    values, draws = zip(*((e.value, e.draws) for e in estimates), strict=True)
    return Estimate(float(np.average(values, 0, weights)), np.average(draws, 0, weights))


class Bootstrap:
    def __init__(self, images: int, seed: int = 0, further: int = 0) -> None:
        """`further` images follow, and are resampled apart: they leave the others' draws as they are."""
        self.weights = np.ones((RESAMPLES + 1, images + further), np.uint8)
        for part, rng in zip(
            np.split(self.weights[1:], [images], axis=1),  # the first row is the sample itself
            (np.random.default_rng(seed), np.random.default_rng([seed, 1])),
            strict=True,
        ):
            for row in part if part.size else ():
                row[:] = np.bincount(rng.integers(len(row), size=len(row)), minlength=len(row))

    def __call__(self, measure: Measure) -> Estimate:
        return self.each({"": measure})[""]

    def each(self, measures: Mapping[str, Measure]) -> dict[str, Estimate]:
        """All in one product, which is far quicker than one by one."""
        edges = np.cumsum([0, *(m.statistics.shape[1] for m in measures.values())])
        places = list(map(slice, edges, edges[1:]))
        totals = np.zeros((len(self.weights), edges[-1]))
        for start in range(0, self.weights.shape[1], CHUNK):
            weights = self.weights[:, start : start + CHUNK].astype(float)
            statistics = np.zeros((weights.shape[1], edges[-1]))
            for measure, place in zip(measures.values(), places, strict=True):
                rows = measure.statistics[start : start + CHUNK]
                statistics[: len(rows), place] = rows
            totals += weights @ statistics
        found = {}
        for (name, measure), place in zip(measures.items(), places, strict=True):
            values = measure.from_totals(totals[:, place])
            found[name] = Estimate(float(values[0]), values[1:])
        return found
