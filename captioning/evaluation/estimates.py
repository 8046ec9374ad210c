"""Scores with 95% intervals that hold at small counts.

Images are resampled by the Bayesian bootstrap, with the same weights for every system, so that
differences are paired. No bootstrap can draw what never happened, so a share of images gets one more
image at each end of its interval: a miss below, a hit above. For one share that is Clopper and
Pearson's exact interval. Other scores get Student's correction for their number of images.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy  # whose `special` loads when first used, in a fifth of the time that `stats` takes
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
CHUNK = 2048  # images whose weights are in memory at one time
TAIL = 0.025
TOO_FEW_TO_AGREE = 6  # fewer images than this can have one value by chance, more than once in 20

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measure:
    """A score as a function of statistics that add up over images, so that it can be resampled."""

    statistics: NDArray[Any]  # [images, k]; rows may be missing at the end, and count as zero
    from_totals: Callable[[Floats], Floats]  # [draws, k] to [draws]
    sizes: Callable[[Floats], Floats] | None = None  # [k] to the images of each group it averages
    is_share: bool = False
    signed: bool = False  # it runs from -1 to 1
    lower_is_better: bool = False

    def take(self, rows: NDArray[np.int64]) -> "Measure":
        return replace(self, statistics=self.statistics[rows])

    def placed_at(self, rows: Sequence[int]) -> "Measure":
        """For a score that was taken on only these of the images."""
        statistics = np.zeros((max(rows) + 1, self.statistics.shape[1]))
        statistics[list(rows)] = self.statistics
        return replace(self, statistics=statistics)


def _columns(*parts: ArrayLike) -> NDArray[Any]:
    return np.hstack([np.reshape(part, (np.shape(part)[0], -1)) for part in parts])


def _mean_where_defined(values: Floats) -> Floats:
    means: Floats = np.nansum(values, 1) / (~np.isnan(values)).sum(1)
    return means


def share(hits: ArrayLike, among: ArrayLike, lower_is_better: bool = False) -> Measure:
    """Σ hits / Σ among for each column, then the mean over the columns where that is defined."""

    def from_totals(totals: Floats) -> Floats:
        sums, counts = np.split(totals, 2, axis=1)
        with np.errstate(invalid="ignore"):
            return _mean_where_defined(sums / counts)

    def sizes(totals: Floats) -> Floats:
        counts = np.split(totals, 2)[1]
        return counts[counts > 0]

    return Measure(_columns(hits, among), from_totals, sizes, True, False, lower_is_better)


def net_share(hit: NDArray[np.bool_], shown: ArrayLike, *controls: ArrayLike) -> Measure:
    """A column's share of hits among the `shown` images, less the largest among the `controls`.

    Then the mean over the columns that have shown images, and some control.
    """
    groups = (shown, *controls)

    def from_totals(totals: Floats) -> Floats:
        hits, counts = totals.reshape(len(totals), 2, len(groups), -1).transpose(1, 2, 0, 3)
        with np.errstate(invalid="ignore"):
            rates = hits / counts
            return _mean_where_defined(rates[0] - np.fmax.reduce(rates[1:]))

    def sizes(totals: Floats) -> Floats:
        counts = totals.reshape(2, len(groups), -1)[1]
        defined = (counts[0] > 0) & (counts[1:] > 0).any(0)
        smallest: Floats = np.where(counts > 0, counts, np.inf).min(0)[defined]
        return smallest

    statistics = _columns(*(np.logical_and(hit, group) for group in groups), *groups)
    return Measure(statistics, from_totals, sizes, is_share=True, signed=True)


def mean(values: ArrayLike) -> Measure:
    """The mean over the images whose value is not NaN."""
    return replace(share(np.nan_to_num(values), ~np.isnan(values)), is_share=False)


@lru_cache(256)
def _further_image(images: float, draws: int) -> Floats:
    """The part of the whole weight that one more image gets, at evenly spaced quantiles."""
    parts: Floats = scipy.special.betaincinv(1, images, (np.arange(draws) + 0.5) / draws)
    return parts


@lru_cache(1024)
def _student(tail: float, freedom: float) -> float:
    return -float(scipy.special.stdtrit(freedom, tail))


class SeedError(NamedTuple):
    """Of a mean over seeds."""

    standard_error: float
    freedom: int


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN if no image counts
    draws: Floats
    images: float = math.inf  # for a mean over pairs, those of the rarest
    weight: float = 0  # of that pair in a share; 0 for a score that is no share
    signed: bool = False
    lower_is_better: bool = False
    by_seed: Mapping[int, float] = field(default_factory=dict)
    seed_errors: tuple[SeedError, ...] = ()
    one_seed: bool = False  # it rests on one training, and so says nothing of the method
    comparisons: int = 1  # that must hold together, which widens the interval (Bonferroni)

    def _reach_over_images(self, tail: float) -> Floats:
        """How far the interval reaches below and above the value."""
        low = high = self.draws
        if self.weight:
            part = self.weight * _further_image(self.images, len(self.draws))
            low = self.draws - part * (self.draws + self.signed).clip(min=0)
            high = self.draws + part * (1 - self.draws).clip(min=0)
            # In a mean over pairs that one image no longer makes up for each pair's small sample.
            small = math.sqrt(1 + 2 * (1 - self.weight) / max(self.images - 1, 2))
            scale = _student(tail, math.inf) * small
        elif self.images < 2 or (self.images < TOO_FEW_TO_AGREE and np.ptp(self.draws) < 1e-12):
            return np.full(2, math.inf)
        else:
            scale = _student(tail, self.images - 1) * math.sqrt(1 + 2 / (self.images - 1))
        ends = np.nanquantile(low, TAIL), np.nanquantile(high, 1 - TAIL)
        reach: Floats = np.array([self.value - ends[0], ends[1] - self.value]).clip(min=0)
        return reach * (scale / _student(TAIL, math.inf))

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Infinite where there are too few images for one."""
        tail = TAIL / self.comparisons
        over_seeds = [error * _student(tail, freedom) for error, freedom in self.seed_errors]
        below, above = np.hypot(self._reach_over_images(tail), math.hypot(*over_seeds)).tolist()
        low, high = self.value - below, self.value + above
        if self.weight:
            return max(low, min(-float(self.signed), self.value)), min(high, max(1.0, self.value))
        never_negative = not self.signed and math.isfinite(low) and np.nanmin(self.draws) >= 0
        return max(low, 0.0) if never_negative else low, high

    @property
    def ends(self) -> list[float | None]:
        """The interval for a file, since JSON has no infinity."""
        return [end if math.isfinite(end) else None for end in self.interval]

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies wholly above or below zero; otherwise 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds, if there are several."""
        each = list(self.by_seed.values())
        return float(np.std(each, ddof=1)) if len(each) > 1 else None

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired by image for two estimates from one `Bootstrap`, and by seed if they share all."""
        rarer = max(self, other, key=_one_image)
        found = replace(
            self,
            value=self.value - other.value,
            draws=self.draws - other.draws,
            images=rarer.images if rarer.weight else min(self.images, other.images),
            weight=rarer.weight,
            signed=True,
            by_seed={},
            seed_errors=self.seed_errors + other.seed_errors,
            one_seed=self.one_seed or other.one_seed,
        )
        if len(self.by_seed) > 1 and self.by_seed.keys() == other.by_seed.keys():
            return _with_seeds(found, {s: v - other.by_seed[s] for s, v in self.by_seed.items()})
        return found


def _one_image(estimate: Estimate) -> float:
    """The most that one image moves a share."""
    return estimate.weight / estimate.images


def _with_seeds(estimate: Estimate, values: Mapping[int, float]) -> Estimate:
    if len(values) == 1:
        return replace(estimate, by_seed=values, one_seed=True)
    error = float(np.std(list(values.values()), ddof=1)) / math.sqrt(len(values))
    return replace(estimate, by_seed=values, seed_errors=(SeedError(error, len(values) - 1),))


def _averaged(
    like: Estimate, estimates: Sequence[Estimate], weights: Sequence[int] | None
) -> Estimate:
    values, draws = zip(*((e.value, e.draws) for e in estimates), strict=True)
    return replace(
        like, value=float(np.average(values, 0, weights)), draws=np.average(draws, 0, weights)
    )


def mean_over_groups(estimates: Sequence[Estimate], weights: Sequence[int]) -> Estimate:
    """Of scores on different images."""
    weighted = zip(estimates, weights, strict=True)
    rarest = max(
        (replace(e, weight=e.weight * w / sum(weights)) for e, w in weighted), key=_one_image
    )
    if not rarest.weight:
        rarest = replace(rarest, images=sum(estimate.images for estimate in estimates))
    return _averaged(rarest, estimates, weights)


def mean_over_seeds(estimates: Mapping[int, Estimate]) -> Estimate:
    """Of one system's trainings, on the same images. Its interval adds Student's t over them."""
    each = list(estimates.values())
    found = _averaged(max(each, key=_one_image), each, None)
    return _with_seeds(found, {seed: estimate.value for seed, estimate in estimates.items()})


@dataclass(frozen=True)
class Bootstrap:
    """An image's weights depend on its place and the seed alone, and not on how many follow it."""

    images: int
    seed: int = 0

    def __call__(self, measure: Measure) -> Estimate:
        return self.each({"": measure})[""]

    def each(self, measures: Mapping[str, Measure]) -> dict[str, Estimate]:
        """All in one product, which is far quicker than one by one."""
        edges = np.cumsum([0, *(m.statistics.shape[1] for m in measures.values())])
        places = list(map(slice, edges, edges[1:]))
        totals, rng = np.zeros((RESAMPLES + 1, edges[-1])), np.random.default_rng(self.seed)
        for start in range(0, self.images, CHUNK):
            weights = rng.standard_exponential((min(CHUNK, self.images - start), RESAMPLES + 1))
            weights[:, 0] = 1  # the sample itself
            statistics = np.zeros((len(weights), edges[-1]))
            for measure, place in zip(measures.values(), places, strict=True):
                rows = measure.statistics[start : start + CHUNK]
                statistics[: len(rows), place] = rows
            totals += weights.T @ statistics
        return {
            name: _estimate(measure, totals[:, place])
            for (name, measure), place in zip(measures.items(), places, strict=True)
        }


def _estimate(measure: Measure, totals: Floats) -> Estimate:
    values = measure.from_totals(totals)
    sizes = measure.sizes(totals[0]).tolist() if measure.sizes else [len(measure.statistics)]
    return Estimate(
        float(values[0]),
        values[1:],
        images=min(sizes, default=math.inf),
        weight=1 / len(sizes) if measure.is_share and sizes else 0,
        signed=measure.signed,
        lower_is_better=measure.lower_is_better,
    )
