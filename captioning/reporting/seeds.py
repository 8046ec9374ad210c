"""Scores over several seeds, with intervals that count the spread of seeds as well as of images.

A bootstrap draw of the mean over seeds gets a draw of Student's t added, scaled by the seeds' standard
error. That term is linear in the seeds' deviations, and all rows share its random weights, so the
difference of two rows' draws carries the paired t of their differences, seed by seed.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from zlib import crc32

import numpy as np

from captioning.evaluation.estimates import Estimate, Floats, average
from captioning.evaluation.scores import Scores

POOL = 200  # random weights are thinned from this many times more, which steadies t's long tails
RANGES = {"net_recall": (-1.0, 1.0), "CIDEr": (0.0, np.inf), "words/": (0.0, np.inf)}


@dataclass(frozen=True)
class OverSeeds(Estimate):
    each: tuple[float, ...]  # the value at each seed
    within: tuple[float, float]  # the metric's range, which t knows nothing of

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.clip(super().interval, *self.within)
        return float(low), float(high)


def spread(estimate: Estimate) -> float | None:
    """The standard deviation over seeds, if there are several."""
    each = estimate.each if isinstance(estimate, OverSeeds) else ()
    return float(np.std(each, ddof=1)) if len(each) > 1 else None


@cache
def _student(draws: int, columns: int, freedom: int, seed: int = 0) -> Floats:
    """[draws, columns] of a multivariate t, symmetric about zero."""
    rng, half = np.random.default_rng([seed, columns]), -(-draws // 2)
    pool = rng.standard_normal((half * POOL, columns))
    if columns > 1:  # only the part that a vector of deviations can see should decide the thinning
        pool -= pool.mean(1, keepdims=True)
    pool /= np.sqrt(rng.chisquare(freedom, (len(pool), 1)) / freedom)
    kept = pool[np.argsort(np.linalg.norm(pool, axis=1))[POOL // 2 :: POOL]]
    return rng.permutation(np.vstack([kept, -kept]))[:draws]


def _range(metric: str) -> tuple[float, float]:
    return next((ends for name, ends in RANGES.items() if metric.startswith(name)), (0.0, 1.0))


def mean_over_seeds(metric: str, estimates: Sequence[Estimate]) -> Estimate:
    if (count := len(estimates)) == 1:
        return estimates[0]
    mean, values = average(estimates), np.array([estimate.value for estimate in estimates])
    noise = _student(len(mean.draws), count, count - 1) @ (values - mean.value)
    draws = mean.draws + noise / np.sqrt(count * (count - 1))
    return OverSeeds(mean.value, draws, tuple(values.tolist()), _range(metric))


def _joined(seeds: Sequence[Scores]) -> Scores:
    names = [name for name in seeds[0].estimates if all(name in s.estimates for s in seeds)]
    found = {name: mean_over_seeds(name, [s.estimates[name] for s in seeds]) for name in names}
    return replace(seeds[0], estimates=found)


def over_seeds(
    rows: Mapping[str, Sequence[Scores]], networks: Mapping[str, Hashable | None]
) -> dict[str, Scores]:
    """Each row's mean. `networks` says which trained network a row decodes, or None for none.

    A network that was trained once is taken to vary as much as the others do, on average.
    """
    found = {key: _joined(seeds) for key, seeds in rows.items()}
    lenders = [key for key, seeds in rows.items() if len(seeds) > 1]
    for key, seeds in rows.items():
        if len(seeds) > 1 or networks[key] is None:
            continue
        for name, own in found[key].estimates.items():
            having = [other for other in lenders if name in found[other].estimates]
            if not having:
                continue
            variance = np.mean([(spread(found[o].estimates[name]) or 0) ** 2 for o in having])
            freedom = sum({networks[other]: len(rows[other]) - 1 for other in having}.values())
            t = _student(len(own.draws), 1, freedom, crc32(repr(networks[key]).encode()))[:, 0]
            draws = own.draws + np.sqrt(variance) * t
            found[key].estimates[name] = OverSeeds(own.value, draws, (own.value,), _range(name))
    return found
