"""Simulated test sets with a known truth, for every kind of score that is printed with an interval.

A case draws the images of one test set, and scores a system and a weaker one on them.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from captioning.evaluation import estimates, overlap
from captioning.evaluation.measures import auc, corpus_score, largest_share, mean, net_share, share
from captioning.study.votes import shares_won

LARGE = 200_000  # images, on which a score that has no formula takes its true value
WEAKER = 0.7  # of the system's rates


class Case(NamedTuple):
    kind: Callable  # the function of measures.py that makes its measures
    draw: Callable  # from a generator to the measures of the two systems
    truths: Callable  # gives their true values
    has_interval: bool = True  # most of the time; else the test set is too small for one


def _rows(*sizes):
    """For each list of sizes, [images, pairs]: which images belong to each pair."""
    owner = np.repeat(np.arange(np.size(sizes)), np.ravel(sizes))
    return np.split(owner[:, None] == np.arange(np.size(sizes)), len(sizes), axis=1)


def _hits(rng, rates):
    """The two systems find the same images hard, half of the time."""
    luck, other = rng.random((2, len(rates), 1))
    return luck < rates, np.where(rng.random(luck.shape) < 0.5, luck, other) < WEAKER * rates


def recall(sizes, rates):
    """Also false alarms, prototype hits, unattested pairs, CHAIRs, and a plug-in's booleans."""
    (shown,) = _rows(sizes)
    rates = np.resize(rates, len(sizes))
    return Case(
        share,
        lambda rng: [share(hit, shown) for hit in _hits(rng, shown * rates)],
        lambda: np.mean(rates) * np.array([1, WEAKER]),
    )


def net_recall(sizes, controls, rates):
    groups = _rows(sizes, *(np.resize(controls, len(sizes)),) * (len(rates) - 1))
    chances = sum(group * rate for group, rate in zip(groups, rates, strict=True))
    return Case(
        net_share,
        lambda rng: [net_share(hit, *groups) for hit in _hits(rng, chances)],
        lambda: (rates[0] - max(rates[1:])) * np.array([1, WEAKER]),
    )


def largest_rate(sizes, rates):
    """A relation's modifier false alarms."""
    groups = _rows(*(sizes,) * len(rates))
    chances = sum(group * rate for group, rate in zip(groups, rates, strict=True))
    return Case(
        largest_share,
        lambda rng: [largest_share(hit, *groups) for hit in _hits(rng, chances)],
        lambda: max(rates) * np.array([1, WEAKER]),
    )


def _by_large_sample(kind, draw, images, has_interval=True):
    def truths():
        large = draw(np.random.default_rng(0), LARGE)
        return [m.from_totals(m.statistics.sum(0)[None])[0] for m in large]

    return Case(kind, partial(draw, images=images), cache(truths), has_interval)


def precision(images, pairs, rate):
    """Also CHAIRi. A caption has several pairs, which tend to be right or wrong together."""

    def draw(rng, images):
        said, right = rng.geometric(1 / pairs, images), rng.beta(rate, 1 - rate, images)
        return [share(rng.binomial(said, right * own), said) for own in (1, WEAKER)]

    return _by_large_sample(share, draw, images)


def people(images):
    """Each of five references is a caption in turn, so an image has a part of a hit."""

    def draw(rng, images):
        saying = rng.choice([1, 2, 3, 4, 5], images, p=[0.6, 0.2, 0.1, 0.06, 0.04])
        hits, turns = np.where(saying > 1, saying / 5, 0), np.where(saying > 1, 1, 0.8)
        return [share(hits, turns), share(rng.random(images) < 0.1, np.ones(images))]

    return _by_large_sample(share, draw, images)


def separation(positives, negatives, gap):
    """A probe's AUC. Its scores are normal, and `gap` higher on the positive images."""
    is_positive = np.arange(positives + negatives) < positives
    gaps = gap * np.array([1, WEAKER])

    def draw(rng):
        noise = rng.normal(size=len(is_positive))
        return [auc(noise + own * is_positive, is_positive, ~is_positive) for own in gaps]

    return Case(auc, draw, lambda: ndtr(gaps / np.sqrt(2)))


def votes(images, chances):
    """Three raters an image. A tie gives a vote to each of the tied answers."""

    def draw(rng, images):
        cast = rng.multinomial(3, chances, images)
        return shares_won(cast == cast.max(1, keepdims=True))

    return _by_large_sample(share, draw, images)


def averaged(images, values, changed=0.5, unit=0, has_interval=True):
    """The weaker system has another caption for the `changed` share of the images."""

    def draw(rng, images):
        first, other = values(rng, images), WEAKER * values(rng, images)
        second = np.where(rng.random(images) < changed, other, first)
        return [mean(first, unit), mean(second, unit)]

    return _by_large_sample(mean, draw, images, has_interval and images >= estimates.FEWEST)


def skewed(rng, images):
    return rng.gamma(0.8, 0.7, images)


def bell(rng, images):
    return rng.beta(8, 10, images)


def mostly_zero(rng, images):
    return (rng.random(images) < 0.04) * rng.beta(4, 2, images)


def mostly_one(rng, images):
    return 1 - mostly_zero(rng, images)


def rare_word(rng, images):
    return rng.poisson(0.02, images).astype(float)


def _matches(rng, images, rate):
    """For each system: the captions' lengths, the references', and the matched 1- to 4-grams."""
    fit, truth = rng.beta(3, 3, images), 6 + rng.poisson(4, images)
    for own in (1, WEAKER):
        length = 5 + rng.poisson(5, images)
        found = [rng.binomial(np.minimum(length, truth), fit * own)]
        for _ in range(3):
            found.append(rng.binomial((found[-1] - 1).clip(0), rate))
        yield length, truth, found


def bleu(images, order, rate, has_interval=True):
    def draw(rng, images):
        return [
            overlap.bleu(np.array([*found, *(n - k for k in range(4)), n, truth], float).T, order)
            for n, truth, found in _matches(rng, images, rate)
        ]

    return _by_large_sample(corpus_score, draw, images, has_interval)


def meteor(images):
    def draw(rng, images):
        measures = []
        for length, truth, (words, bigrams, *_) in _matches(rng, images, 0.6):
            rows = np.zeros((images, 23))
            rows[:, [0, 1, 20]] = np.array([length, truth, words - bigrams]).T
            rows[:, [4, 5, 21, 22]] = words[:, None]
            measures.append(overlap.meteor(rows))
        return measures

    return _by_large_sample(corpus_score, draw, images, images >= 2 * estimates.FEWEST)


def cider(images):
    """Of made-up captions. Its weights come from the test set, so the truth is its mean over sets."""

    def draw(rng):
        scenes = rng.zipf(1.3, (images, 8)) % 500

        def texts(kept):
            chosen = np.where(rng.random(scenes.shape) < kept, scenes, rng.poisson(3, scenes.shape))
            return [" ".join(map(str, row)) for row in chosen.tolist()]

        references = list(zip(texts(0.6), texts(0.6), strict=True))
        return [each["CIDEr"] for each in overlap.cider([texts(0.4), texts(0.3)], references)]

    def truths():
        rng = np.random.default_rng(0)
        return np.mean([[m.statistics[:, 0].mean() for m in draw(rng)] for _ in range(300)], 0)

    return Case(mean, draw, cache(truths))


# Small and uneven test sets, on which a plain bootstrap fails.
QUICK = {
    "recall, five pairs, one with one image": recall([1, 4, 6, 3, 9], 0.06),
    "recall, one image a pair": recall([1] * 5, 0.4),
    "recall, hardly a hit": recall([5, 20, 40], 0.01),
    "net recall, equal false alarms": net_recall([10] * 12, 10, (0.4, 0.3, 0.3)),
    "net recall, uneven": net_recall([1, 3, 20], [2, 30, 1], (0.5, 0.2, 0.1)),
    "net recall of relations": net_recall([10] * 6, 10, (0.4, 0.3, 0.3, 0.3)),
    "false alarms of relations": largest_rate([10] * 6, (0.3, 0.3)),
    "precision, long captions": precision(6, 12, 0.2),
    "people": people(8),
    "AUC": separation(6, 30, 1),
    "votes": votes(6, [0.15, 0.5, 0.25, 0.1]),
    "CIDEr": cider(12),
    "mean, few captions differ": averaged(40, skewed, changed=0.03),
    "mean, mostly zero": averaged(60, mostly_zero),
    "word counts": averaged(40, rare_word, unit=1),
    "BLEU-4, hardly a match": bleu(20, 4, 0.4, has_interval=False),
    "BLEU-2": bleu(40, 2, 0.6),
    "METEOR": meteor(20),
}

SIZES = {
    **{f"{pairs} x {n}": [n] * pairs for pairs in (1, 2, 6) for n in (1, 2, 5, 20, 100)},
    **{f"24 x {n}": [n] * 24 for n in (1, 10)},
    "1 and many": [1, 60, 80, 100],
    "uneven": [1, 2, 3, 10, 40],
}
LONG = {
    **{
        f"recall, {name}, {rates}": recall(sizes, rates)
        for name, sizes in SIZES.items()
        for rates in (0.01, 0.06, 0.2, 0.5, 0.9, (0.9, 0.05), (0.05, 0.9))
    },
    **{
        f"net recall, {name}, {controls} controls, {rates}": net_recall(sizes, controls, rates)
        for name, sizes in SIZES.items()
        for controls in (1, 20)
        for rates in ((0.06, 0.03, 0.01), (0.5, 0.5, 0.5), (0.9, 0.1, 0.1))
    },
    **{
        f"precision, {images} images, {pairs} pairs, {rate}": precision(images, pairs, rate)
        for images in (1, 5, 30, 300)
        for pairs in (2, 15)
        for rate in (0.05, 0.5)
    },
    **{
        f"mean, {images} images, {values.__name__}, {changed}": averaged(
            images, values, changed, has_interval=images > 30 or values in (skewed, bell)
        )
        for images in (3, 10, 30, 300)
        for values in (skewed, bell, mostly_zero, mostly_one)
        for changed in (0.02, 1)
    },
    **{f"word counts, {n} images": averaged(n, rare_word, unit=1) for n in (10, 100, 500)},
    **{
        f"AUC, {few} and {many}, {gap}": separation(few, many, gap)
        for few, many in ((1, 20), (5, 5), (25, 200), (300, 200))
        for gap in (0, 1, 3)
    },
    **{f"people, {n} images": people(n) for n in (1, 3, 30, 200)},
    **{f"votes, {n} images": votes(n, [0.05, 0.7, 0.2, 0.05]) for n in (1, 3, 30, 200)},
    **{f"CIDEr, {n} images": cider(n) for n in (10, 100)},
    **{f"METEOR, {n} images": meteor(n) for n in (3, 12, 300)},
    **{
        f"BLEU-{order}, {n} images": bleu(n, order, 0.6, has_interval=n > 200)
        for order in (1, 4)
        for n in (3, 12, 60, 150, 600)
    },
}
