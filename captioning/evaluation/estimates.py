"""Scores with 95% bootstrap intervals over images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measure:
    """A score as a function of statistics that add up over images, so that it can be resampled."""

    statistics: Floats  # [images, k]
    from_totals: Callable[[Floats], Floats]  # [draws, k] to [draws]


def mean_of_ratios(above: ArrayLike, below: ArrayLike) -> Measure:
    """Σ above / Σ below for each column, then the mean over the columns where that is defined."""
    top, bottom = (
        np.asarray(part, float).reshape(np.shape(part)[0], -1) for part in (above, below)
    )

    def from_totals(totals: Floats) -> Floats:
        sums, counts = np.split(totals, 2, axis=1)
        with np.errstate(invalid="ignore"):
            means: Floats = np.nansum(sums / counts, 1) / (counts > 0).sum(1)
        return means

    return Measure(np.hstack([top, bottom]), from_totals)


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
    def __init__(self, images: int, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.weights = np.ones((RESAMPLES + 1, images))  # the first row is the sample itself
        for row in self.weights[1:]:
            row[:] = np.bincount(rng.integers(images, size=images), minlength=images)

    def __call__(self, measure: Measure) -> Estimate:
        values = measure.from_totals(self.weights @ measure.statistics)
        return Estimate(float(values[0]), values[1:])
