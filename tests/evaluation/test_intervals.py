"""Intervals and verdicts, held to what they claim by seeded simulation."""

import ast
import inspect
import json
import os
import re
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np
import pytest
from interval_cases import LONG, QUICK
from scipy.stats import binom, binomtest

import captioning
from captioning.evaluation import estimates, measures
from captioning.evaluation.estimates import Bootstrap, Estimate, mean_over_groups, mean_over_seeds
from captioning.evaluation.measures import mean, share
from captioning.evaluation.scores import Scores, read_scores, write_scores
from captioning.reporting.verdicts import judged
from captioning.store.artifacts import read_table, write_table

TRIALS = int(os.environ.get("CAPTIONING_TRIALS", 100))


def rate(hits, images):
    return Bootstrap(images)(share(np.arange(images) < hits, np.ones(images)))


def covered(estimates, truth):
    return np.mean([low <= truth <= high for low, high in (e.interval for e in estimates)])


def each(given, images):
    return list(Bootstrap(images).each(dict(enumerate(given))).values())


@pytest.mark.parametrize(("hits", "images"), [(0, 5), (1, 1), (3, 5), (0, 20), (2, 20), (50, 100)])
def test_one_share_has_clopper_and_pearsons_interval(hits, images):
    exact = binomtest(hits, images).proportion_ci(method="exact")
    assert rate(hits, images).interval == pytest.approx(exact, abs=0.12 * np.ptp(exact) / 2)


def simulated(case, trials):
    """For each way in which a page shows the score: estimates, their truth, and the miss rate allowed."""
    rng = np.random.default_rng(0)
    drawn = [case.draw(rng) for _ in range(trials)]
    images, (truth, weaker) = len(drawn[0][0].statistics), case.truths()
    firsts, seconds = (
        [found for part in batched(own, 50) for found in each(part, images)]
        for own in zip(*drawn, strict=True)
    )
    gaps = [a - b for a, b in zip(firsts, seconds, strict=True)]
    groups = [
        mean_over_groups([a, b], [3, 1]) for a, b in zip(firsts, np.roll(seconds, 1), strict=True)
    ]
    seeds = [mean_over_seeds({0: a, 1: b}) for a, b in zip(firsts, seconds, strict=True)]
    return {
        "score": (firsts, truth, 0.05),
        "difference": (gaps, truth - weaker, 0.05),
        "one of five differences": (
            [replace(g, comparisons=5) for g in gaps],
            truth - weaker,
            0.01,
        ),
        "mean over groups": (groups, (3 * truth + weaker) / 4, 0.05),
        "mean over seeds": (seeds, (truth + weaker) / 2, 0.05),
    }


def check_coverage(name, case, trials):
    shown = simulated(case, trials)
    found = {way: covered(estimates, truth) for way, (estimates, truth, _) in shown.items()}
    print(f"\n{name}: " + ", ".join(f"{way} {share:.3f}" for way, share in found.items()), end="")
    for way, (_, _, allowed) in shown.items():
        assert round(trials * (1 - found[way])) <= binom.ppf(0.995, trials, allowed), way
    if case.has_interval:  # or printing none would pass
        assert np.mean([None not in estimate.ends for estimate in shown["score"][0]]) > 0.8


@pytest.mark.parametrize("name", QUICK)
def test_intervals_cover_the_truth(name):
    check_coverage(name, QUICK[name], TRIALS)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", QUICK | LONG)
def test_intervals_cover_the_truth_at_every_size(name):
    check_coverage(name, (QUICK | LONG)[name], 4 * TRIALS)


def test_no_interval_is_made_outside_the_simulations():
    """A new kind of score needs a case in interval_cases.py, and a new way to combine them one here."""
    package, makers, readers = Path(captioning.__file__).parent, set(), set()
    for path in package.rglob("*.py"):
        text = path.read_text()
        if not re.search(r"evaluation\.(estimates|measures)", text) and path.stem != "measures":
            continue
        for function in (n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)):
            for node in ast.walk(function):
                if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Measure", "Estimate"):
                    makers.add(function.name)
                if getattr(node, "attr", None) == "draws" or getattr(node, "arg", None) == "draws":
                    readers.add(path.name)
    assert readers == {"estimates.py", "scores.py"}
    public = {
        name: function.__annotations__["return"]
        for module in (estimates, measures)
        for name, function in vars(module).items()
        if inspect.isfunction(function) and function.__module__ == module.__name__
        if not name.startswith("_")
    }
    kinds = {case.kind.__name__ for case in QUICK.values()}
    assert makers <= {*kinds, "_estimate", "read_scores"}
    assert public.keys() == {*kinds, "mean_over_groups", "mean_over_seeds", "from_draws_alone"}


def test_one_hit_in_a_pair_of_one_image_bounds_next_to_nothing():
    shown = np.repeat(np.eye(5, dtype=bool), [1, 4, 6, 3, 9], axis=0)
    found = Bootstrap(len(shown))(share(shown & (np.arange(5) == 0), shown))
    assert found.value == pytest.approx(0.2) and found.interval[0] < 0.01


def test_the_allowances_cost_little_on_many_images():
    rng, shown = np.random.default_rng(0), np.repeat(np.eye(6, dtype=bool), 200, axis=0)
    found = Bootstrap(1200)(share(shown & (rng.random((1200, 1)) < 0.2), shown))
    assert np.ptp(found.interval) < 1.1 * 2 * 1.96 * (0.2 * 0.8 / 1200) ** 0.5


def test_one_changed_caption_is_no_gain_and_no_change_is_not_certain():
    values, bootstrap = np.random.default_rng(0).gamma(0.8, 0.7, 100), Bootstrap(100)
    first, second = (bootstrap(mean(values + gain * (np.arange(100) == 0))) for gain in (0, 1))
    assert (second - first).sign == 0 and not (second - first).is_nil
    assert (first - first).is_nil and (first - first).interval[1] > 0.01


def test_one_value_for_all_images_has_an_interval_only_if_its_unit_is_known():
    assert Bootstrap(100)(mean(np.full(100, 0.3))).ends == [None, None]
    never = Bootstrap(100)(mean(np.zeros(100), unit=1))
    assert never.interval == pytest.approx((0, 0.037), abs=0.002)


@pytest.mark.parametrize("name", [name for name in QUICK if "recall" in name or name == "CIDEr"])
def test_scores_that_were_stored_without_allowances_open_and_cover(name, tmp_path):
    found, truth, _ = simulated(QUICK[name], 50)["score"]
    path = tmp_path / "scores.parquet"
    write_scores(path, {"it": Scores(1, {str(n): e for n, e in enumerate(found)})}, {})
    table, header = read_table(path, "scores")
    older = table.drop_columns(["step", "unseen_variance", "bias_up", "bias_down"])
    write_table(path, older, "scores", header)
    read = list(read_scores(path)[0]["it"].estimates.values())
    assert [e.value for e in read] == [e.value for e in found]
    assert covered(read, truth) >= 0.94 and None not in read[0].ends


def test_one_image_decides_nothing():
    gap = rate(1, 1) - rate(0, 1)
    assert gap.value == 1 and gap.interval[0] < -0.9
    assert judged(gap, "B", "A").startswith("cannot tell")
    alone = Bootstrap(1)(mean([0.5]))
    written = json.dumps(Scores(1, {"CIDEr": alone}).to_dict(), allow_nan=False)
    assert json.loads(written)["intervals"] == {"CIDEr": [None, None]}


def test_a_mean_has_students_interval_and_pairing_narrows_it():
    rng = np.random.default_rng(0)
    values, bootstrap = rng.normal(size=2500), Bootstrap(2500)
    first, second = bootstrap(mean(values)), bootstrap(mean(values + 0.01))
    assert np.ptp(first.interval) == pytest.approx(2 * 1.96 / 50, rel=0.1)
    assert (second - first).interval == pytest.approx((0.01, 0.01), abs=0.003)


def test_the_interval_over_seeds_is_students():
    found = mean_over_seeds({n: Estimate(v, np.full(9, v)) for n, v in enumerate((0.9, 1, 1.1))})
    half = 4.303 * 0.1 / 3**0.5
    assert found.interval == pytest.approx((1 - half, 1 + half), abs=1e-3)


@pytest.mark.parametrize(("images", "seeds"), [(4, 2), (300, 2), (300, 3)])
def test_a_mean_over_lucky_and_unlucky_seeds_covers_the_methods_score(images, seeds):
    rng, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        hits = rng.random(images) < rng.normal(0.3, 0.08, (seeds, 1))
        trained = each((share(own, np.ones(images)) for own in hits), images)
        found.append(mean_over_seeds(dict(enumerate(trained))))
    assert covered(found, 0.3) >= 0.93


def over_groups_and_seeds(values, offsets):
    """`values` is [seeds, groups]. The scores have no variance over images."""
    known = [[Estimate(value, np.full(9, value)) for value in own] for own in values]
    return mean_over_seeds(
        {seed: mean_over_groups(own, [1] * len(own), offsets) for seed, own in enumerate(known)}
    )


@pytest.mark.parametrize(
    ("offsets", "t", "error"), [([0, 10], 4.303, 0.5**0.5), ([0, 0], 12.706, 1)]
)
def test_groups_add_degrees_of_freedom_only_if_their_seeds_differ(offsets, t, error):
    found = over_groups_and_seeds([[101, 101], [99, 99]], offsets)
    assert found.interval == pytest.approx((100 - t * error, 100 + t * error), abs=1e-2)
    assert (found - over_groups_and_seeds([[91, 91], [89, 89]], offsets)).interval == (10, 10)


@pytest.mark.parametrize("sds", [(0.02, 0.02, 0.02, 0.02), (0.06, 0.02, 0.02, 0.02)])
def test_two_seeds_in_four_groups_cover_the_methods_score(sds):
    """Each group has a recall of 30% on 300 images, give or take its seed's luck."""
    rng, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        groups = []
        for sd in sds:
            hits = rng.random(300) < rng.normal(0.3, sd, (2, 1))
            measured = {seed: share(own, np.ones(300)) for seed, own in enumerate(hits)}
            groups.append(Bootstrap(300, len(groups)).each(measured))
        by_seed = {
            seed: mean_over_groups([own[seed] for own in groups], [1] * 4, [0, 10, 20, 30])
            for seed in (0, 1)
        }
        found.append(mean_over_seeds(by_seed))
    coverage = covered(found, 0.3)
    print(f"SDs {sds}: {coverage}")
    assert coverage >= 0.93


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
