"""Scores with 95% confidence intervals that stay valid for small samples.

Images are resampled by the Bayesian bootstrap, with the same weights for every system, so that
differences are paired. A bootstrap cannot draw an outcome that was never observed, so each end of
an interval is widened as if one more image pulled the score that way. For a single proportion this
gives the exact Clopper-Pearson interval. The fields of `Estimate` list the other corrections.

All intervals come from this module, and tests/evaluation/interval_cases.py must simulate each kind.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy  # whose `special` loads when first used, in a fifth of the time that `stats` takes

from captioning.evaluation.measures import NOISE, Floats, Measure

RESAMPLES = 1000
CHUNK = 2048  # images whose weights are in memory at one time
TAIL = 0.025
FEWEST = 10  # the fewest images for an interval of a score that is not a share

type Terms = Mapping[
    int, float
]  # the parts of a score that were trained independently; they add up


def _unseen_variance(weight: float, images: Floats) -> float:
    """Bound the variance that the bootstrap misses in these rates. With one image it misses all."""
    return weight**2 * float((0.5 / (images * (images + 1))).sum())


@lru_cache(256)
def _further_image(images: float, draws: int) -> Floats:
    """Return the share of the total weight that one more image gets, as quantiles of Beta(1, images)."""
    parts: Floats = 1 - ((np.arange(draws) + 0.5) / draws) ** (1 / images)
    return parts


@lru_cache(1024)
def _student(tail: float, freedom: float) -> float:
    return -float(scipy.special.stdtrit(freedom, tail))


class SeedError(NamedTuple):
    """The standard error of a mean over seeds, with its degrees of freedom."""

    standard_error: float
    freedom: int


@dataclass(frozen=True)
class Estimate:
    """A score with its bootstrap draws, and the corrections from which its interval is computed."""

    value: float  # NaN if no image counts
    draws: Floats
    images: float = math.inf  # the sample size; for a mean over pairs, that of the rarest pair
    weight: float = 0  # the rarest pair's weight in a share; 0 if the score is not a share
    signed: bool = False
    lower_is_better: bool = False
    step: float = 0  # how far one more image moves a score that is not a share
    unseen_variance: float = 0  # the variance that the draws miss in a share's other rates
    bias_up: float = 0  # how far noise may have raised the value
    bias_down: float = 0  # or lowered it
    terms: Terms = field(default_factory=dict)  # of a mean over groups
    by_seed: Mapping[int, Terms] = field(default_factory=dict)
    seed_errors: tuple[SeedError, ...] = ()
    # True if there was one training run, so the variance over seeds is unknown.
    one_seed: bool = False
    comparisons: int = 1  # how many intervals must hold at once (the Bonferroni correction)

    def _pulls(self) -> tuple[Floats | float, Floats | float]:
        """How far one more image would move each draw down, and up, if it had all the weight."""
        if not self.weight:
            return self.step * self.images, self.step * self.images
        # The rarest pair's own rate is not stored, so assume the worst case that the draw allows.
        down, up = (each.clip(0, self.weight) for each in (self.draws, -self.draws))
        if self.signed:
            down, up = np.minimum(self.weight + down, 1 + self.draws), self.weight + up
        return down, np.minimum(up if self.signed else self.weight, 1 - self.draws)

    def _reach_over_images(self, tail: float) -> Floats:
        """How far the interval reaches below and above the value."""
        usual, normal = _student(TAIL, math.inf), _student(tail, math.inf)
        if self.weight:
            scale = normal
        elif math.isfinite(self.images) and (self.images < FEWEST or self.step < NOISE):
            return np.full(2, math.inf)
        else:
            scale = _student(tail, self.images - 1) * math.sqrt(1 + 2 / (self.images - 1))
        low = high = self.draws
        if math.isfinite(self.images):
            # The extra image's weight has an exponential tail, which is heavier than the normal tail.
            heavier = math.log(tail) / math.log(TAIL) * usual / normal
            part, (down, up) = _further_image(self.images, len(low)) * heavier, self._pulls()
            low, high = low - part * down, high + part * up
        ends = np.quantile(low, TAIL), np.quantile(high, 1 - TAIL)
        drawn = np.array([self.value - ends[0], ends[1] - self.value]).clip(min=0) * scale / usual
        if self.unseen_variance:  # half an image is added as a continuity correction
            drawn = np.hypot(drawn, normal * math.sqrt(self.unseen_variance) + _one_image(self) / 2)
        reach: Floats = drawn + np.array([self.bias_up, self.bias_down])
        return reach

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval. It is infinite if there are too few images, or if all have the same value."""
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
        """The interval with None for an infinite end, since JSON has no infinity."""
        return [end if math.isfinite(end) else None for end in self.interval]

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies wholly above or below zero; otherwise 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)

    @property
    def is_nil(self) -> bool:
        """True if a difference between scores that are not shares is zero for every image and seed."""
        each = [self.value, np.abs(self.draws).max(), *(error for error, _ in self.seed_errors)]
        return not self.weight and max(map(abs, each)) < NOISE

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds, if there are several."""
        each = [sum(terms.values()) for terms in self.by_seed.values()]
        return float(np.std(each, ddof=1)) if len(each) > 1 else None

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Subtract two estimates from one `Bootstrap`, paired by image, and by seed if the seeds match."""
        rarer = max(self, other, key=_one_image)
        found = replace(
            self,
            value=self.value - other.value,
            draws=self.draws - other.draws,
            images=rarer.images if rarer.weight else min(self.images, other.images),
            weight=rarer.weight,
            signed=True,
            step=_joint_step([self, other]),
            unseen_variance=self.unseen_variance + other.unseen_variance,
            bias_up=self.bias_up + other.bias_down,
            bias_down=self.bias_down + other.bias_up,
            terms={},
            by_seed={},
            seed_errors=self.seed_errors + other.seed_errors,
            one_seed=self.one_seed or other.one_seed,
        )
        if len(self.by_seed) > 1 and self.by_seed.keys() == other.by_seed.keys():
            gaps = {seed: _less(own, other.by_seed[seed]) for seed, own in self.by_seed.items()}
            return _with_seeds(found, gaps)
        return found


def _less(first: Terms, second: Terms) -> Terms:
    """Subtract term by term, or as wholes if the two scores are not divided alike."""
    if first.keys() != second.keys():
        return {0: sum(first.values()) - sum(second.values())}
    return {key: value - second[key] for key, value in first.items()}


def _one_image(estimate: Estimate) -> float:
    """The most that one image moves a share."""
    return estimate.weight and estimate.weight / estimate.images


def _joint_step(parts: Sequence[Estimate]) -> float:
    """Return the largest step, or 0 (which gives no interval) if some part has no variance."""
    steps = [part.step for part in parts]
    return max(steps) if min(steps) >= NOISE else 0


def _with_seeds(estimate: Estimate, by_seed: Mapping[int, Terms]) -> Estimate:
    """Add up the terms' variances over seeds, and their degrees of freedom, as in a blocked design.

    Welch's degrees of freedom would follow the variances, which two seeds estimate too roughly.
    """
    if len(by_seed) == 1:
        return replace(estimate, by_seed=by_seed, one_seed=True)
    keys = sorted({key for terms in by_seed.values() for key in terms})
    values = np.array([[terms.get(key, 0) for key in keys] for terms in by_seed.values()])
    variance = float(values.var(0, ddof=1).sum()) / len(values)
    error = SeedError(math.sqrt(variance), len(keys) * (len(values) - 1))
    return replace(estimate, by_seed=by_seed, seed_errors=(error,))


def _averaged(estimates: Sequence[Estimate], weights: Floats | None) -> dict[str, Any]:
    numbers = {
        name: float(np.average([getattr(each, name) for each in estimates], 0, weights))
        for name in ("value", "bias_up", "bias_down")
    }
    return {**numbers, "draws": np.average([each.draws for each in estimates], 0, weights)}


def mean_over_groups(
    estimates: Sequence[Estimate], weights: Sequence[int], seeds: Sequence[int] = ()
) -> Estimate:
    """Average scores that were computed on different images.

    `seeds` has each group's first training seed. Groups with different seeds do not share their luck,
    so each of them tells how much a score varies over seeds.
    """
    parts, terms = np.divide(weights, sum(weights)), defaultdict[int, float](float)
    for seed, estimate, part in zip(seeds, estimates, parts.tolist(), strict=False):
        terms[seed] += part * estimate.value
    scaled = [
        replace(e, weight=e.weight * w, step=e.step * w, unseen_variance=e.unseen_variance * w**2)
        for e, w in zip(estimates, parts.tolist(), strict=True)
    ]
    rarest, *others = sorted(scaled, key=lambda e: (-_one_image(e), e.images))
    unseen = sum(e.unseen_variance for e in scaled)
    unseen += sum(_unseen_variance(e.weight, np.array(e.images)) for e in others if e.weight)
    found = replace(rarest, **_averaged(estimates, parts), step=_joint_step(scaled))
    return replace(found, unseen_variance=unseen, terms=dict(terms))


def mean_over_seeds(estimates: Mapping[int, Estimate]) -> Estimate:
    """Average one system's training runs on the same images, adding a Student's t interval over seeds."""
    each = list(estimates.values())
    rarest = max(each, key=lambda e: (_one_image(e), -e.images))
    found = replace(rarest, **_averaged(each, None), step=_joint_step(each), terms={})
    return _with_seeds(found, {seed: e.terms or {0: e.value} for seed, e in estimates.items()})


def from_draws_alone(estimate: Estimate) -> Estimate:
    """Estimate the interval's corrections from the draws, for scores that were stored without them."""
    if not estimate.weight:
        step = 3 * float(estimate.draws.std()) / math.sqrt(max(estimate.images, 1))
        return replace(estimate, step=step)
    rates = round(1 / estimate.weight) * (3 if estimate.signed else 1)
    # When the control rates tie, the draws show only 0.4 of net recall's bias, and are themselves low
    # by that amount.
    shortfall = max(estimate.value - float(estimate.draws.mean()), 0) * estimate.signed
    unseen = _unseen_variance(estimate.weight, np.full(rates - 1, estimate.images))
    return replace(estimate, unseen_variance=unseen, bias_down=3.5 * shortfall)


@dataclass(frozen=True)
class Bootstrap:
    """Draws each image's weights from its index and the seed, whatever the number of images."""

    images: int
    seed: int = 0

    def __call__(self, measure: Measure) -> Estimate:
        return self.each({"": measure})[""]

    def each(self, measures: Mapping[str, Measure]) -> dict[str, Estimate]:
        """Resample all measures in one matrix product, which is much faster than one at a time."""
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


def _step(measure: Measure, totals: Floats, value: float) -> float:
    """Average how far leaving out an image moves the score, weighted by the image's share of variance.

    If a few images make up the score, the result reflects those few and not the many zeros.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        moves = np.abs(measure.from_totals(totals - measure.statistics) - value)
    return float((moves**3).sum() / max((moves**2).sum(), NOISE**2))


def _estimate(measure: Measure, totals: Floats) -> Estimate:
    values, sizes = measure.from_totals(totals), measure.sizes(measure.statistics)
    value, draws = float(values[0]), values[1:]
    found = Estimate(value, draws, signed=measure.signed, lower_is_better=measure.lower_is_better)
    if not sizes.size:
        return found
    if not measure.is_share:
        images = float(sizes.min())
        if images < FEWEST:
            return replace(found, images=images)
        step = max(_step(measure, totals[0], value), measure.unit / images)
        return replace(found, images=images, step=step)
    rates, weight = np.sort(sizes[sizes > 0]), 1 / sizes.shape[1]
    unseen = _unseen_variance(weight, rates[1:])
    found = replace(found, images=float(rates[0]), weight=weight, unseen_variance=unseen)
    if not measure.bias:
        return found
    # The draws of a biased score fall short of its value, as the value falls short of the truth.
    bias, shortfall = measure.bias(totals[0]), value - float(draws.mean())
    if measure.lower_is_better:
        return replace(found, bias_up=bias + max(-shortfall, 0))
    return replace(found, bias_down=bias + max(shortfall, 0))
