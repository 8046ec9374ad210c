"""Intervals and verdicts, held to what they claim by seeded simulation."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from captioning.evaluation.estimates import (
    Bootstrap,
    Estimate,
    mean,
    mean_over_seeds,
    net_share,
    share,
)
from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import points
from captioning.reporting.verdicts import judged

TRIALS = int(os.environ.get("CAPTIONING_TRIALS", 100))


def rate(hits, images):
    return Bootstrap(images)(share(np.arange(images) < hits, np.ones(images)))


def covered(estimates, truth):
    return np.mean([low <= truth <= high for low, high in (e.interval for e in estimates)])


def each(measures, images):
    return list(Bootstrap(images).each(dict(enumerate(measures))).values())


def groups(images, columns, first=0, total=None):
    """[rows, columns]: each column has `images` rows of its own."""
    rows = np.arange(total or images * columns)[:, None]
    return rows // images == first + np.arange(columns)


@pytest.mark.parametrize(("hits", "images"), [(0, 5), (1, 1), (3, 5), (0, 20), (2, 20), (50, 100)])
def test_one_share_has_clopper_and_pearsons_interval(hits, images):
    exact = binomtest(hits, images).proportion_ci(method="exact")
    assert rate(hits, images).interval == pytest.approx(exact, abs=0.12 * np.ptp(exact) / 2)


@pytest.mark.parametrize("pairs", [1, 6])
@pytest.mark.parametrize("images", [5, 20, 100])
def test_recall_its_differences_and_net_recall_are_covered(images, pairs):
    rng, rows = np.random.default_rng(images), 3 * images * pairs
    shown, nouns, modifiers = (groups(images, pairs, pairs * n, rows) for n in range(3))
    for truth in (0.01, 0.06, 0.2, 0.5):
        rates = np.where(shown, truth, np.where(nouns, truth / 2, truth / 4))
        said = [rng.random(shown.shape) < rates for _ in range(TRIALS)]
        weaker = [rng.random(shown.shape) < 0.01 for _ in range(TRIALS)]
        recall, other = (
            each((share(s & shown, shown) for s in own), rows) for own in (said, weaker)
        )
        net = each((net_share(s, shown, nouns, modifiers) for s in said), rows)
        gaps = [a - b for a, b in zip(recall, other, strict=True)]
        found = covered(recall, truth), covered(gaps, truth - 0.01), covered(net, truth / 2)
        print(f"{pairs} x {images} images, rate {truth}: {np.round(found, 3)}")
        assert min(found) >= 0.9
        assert not any("the same" in judged(gap, "", "") for gap in gaps if truth == 0.06)


def test_one_image_decides_nothing():
    gap = rate(1, 1) - rate(0, 1)
    assert gap.value == 1 and gap.interval[0] < -0.9
    assert judged(gap, "B", "A") == "cannot tell: no gain is ruled out"
    alone = Bootstrap(1)(mean([0.5]))
    assert points(alone) == "50.0 (too few images)"
    written = json.dumps(Scores(1, {"CIDEr": alone}).to_dict(), allow_nan=False)
    assert json.loads(written)["intervals"] == {"CIDEr": [None, None]}


def test_a_mean_has_students_interval_and_pairing_narrows_it():
    rng = np.random.default_rng(0)
    values, bootstrap = rng.normal(size=2500), Bootstrap(2500)
    first, second = bootstrap(mean(values)), bootstrap(mean(values + 0.01))
    assert np.ptp(first.interval) == pytest.approx(2 * 1.96 / 50, rel=0.1)
    assert (second - first).interval == pytest.approx((0.01, 0.01))
    assert covered(each(map(mean, rng.normal(size=(400, 5))), 5), 0) >= 0.9


def test_the_interval_over_seeds_is_students():
    found = mean_over_seeds({n: Estimate(v, np.full(9, v)) for n, v in enumerate((0.9, 1, 1.1))})
    half = 4.303 * 0.1 / 3**0.5
    assert found.interval == pytest.approx((1 - half, 1 + half), abs=1e-3)


@pytest.mark.parametrize(("systems", "seeds", "sd"), [(20, 3, 0), (20, 3, 0.012), (2, 1, 0.012)])
def test_the_best_of_equal_systems_is_seldom_called_better(systems, seeds, sd):
    """Each has a recall of 10% on 600 images, give or take its seed's luck."""
    rng, wins = np.random.default_rng(seeds), 0
    for _ in range(TRIALS):
        rates = 0.1 + sd * rng.normal(size=systems * seeds)
        found = each((share(rng.random(600) < p, np.ones(600)) for p in rates), 600)
        baseline, *rivals = (
            mean_over_seeds(dict(enumerate(found[n::systems]))) for n in range(systems)
        )
        best = max(rivals, key=lambda estimate: estimate.value)
        wins += judged(replace(best - baseline, comparisons=len(rivals)), "better", "") == "better"
    print(f"{systems} systems, {seeds} seeds with SD {sd}: {wins} wins in {TRIALS}")
    assert wins / TRIALS <= 0.05
