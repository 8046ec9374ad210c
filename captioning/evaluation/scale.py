"""Two reference points for scores: a baseline that ignores the picture, and human captions."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count as numbers
from typing import Any

import numpy as np

from captioning.batches.corpus import Ragged
from captioning.evaluation.cider import ORDERS, ngrams
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.measures import Floats, Measure
from captioning.evaluation.metric import Sample
from captioning.evaluation.recall import pair_counts, recall, word_recall
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import Scorer
from captioning.language.tokens import words

VOTERS = 10_000  # how many images the blind captions are chosen from; more would change little
JUDGED = 2_500  # about how many references are parsed for people's pair precision


def blind_captions(
    training_captions_by_image: Mapping[Any, Sequence[str]] | Sequence[Sequence[str]], count: int
) -> list[str]:
    """Return the `count` captions most similar to all others, by the cosine of CIDEr's n-gram vectors."""
    given = training_captions_by_image
    images = list(given.values() if isinstance(given, Mapping) else given)
    images = random.Random(0).sample(images, min(len(images), VOTERS))
    said = [words(text) for texts in images for text in texts]
    owner = np.repeat(np.arange(len(images)), [len(texts) for texts in images])
    ids: dict[str, int] = defaultdict(numbers().__next__)
    hashes, caption, order = ngrams(Ragged.of([ids[word] for word in own] for own in said))
    gram = np.unique(hashes, return_inverse=True)[1]
    frequency = np.bincount(np.unique(gram * len(images) + owner[caption]) // len(images))
    _, first, repeats = np.unique(gram * len(said) + caption, return_index=True, return_counts=True)
    gram, caption, vector = gram[first], caption[first], (caption * ORDERS + order)[first]
    weight = repeats * np.log(len(images) / frequency[gram])
    weight /= np.sqrt(np.bincount(vector, weight**2))[vector].clip(min=1e-12)
    votes = np.bincount(caption, weight * (np.bincount(gram, weight)[gram] - weight), len(said))
    ranked = (" ".join(said[row]) for row in np.argsort(-votes, kind="stable") if said[row])
    return list(dict.fromkeys(ranked))[:count]


def _turn_weights(sizes: Sequence[int], turns: int) -> Floats:
    """Return weights [turns, images] under which an image's references count equally and sum to 1.

    An image with only one reference gets weight 0.
    """
    weights = np.zeros((turns, len(sizes)))
    for image, size in enumerate(sizes):
        uses = Counter(turn % size for turn in range(turns))
        weights[:, image] = [(size > 1) / size / uses[turn % size] for turn in range(turns)]
    return weights


def score_people(
    scorer: Scorer, captioned: Collection[str], metrics: Collection[str] | None = None
) -> Scores:
    """Score each reference against its image's other references, on the systems' bootstrap draws.

    Images with only one reference are left out. If no image has more, there are no estimates.
    """
    panel, matcher = scorer.panel(captioned), scorer.matcher
    truths = [[text for text in scorer.references[image] if words(text)] for image in panel.images]
    sizes = [len(texts) for texts in truths]
    rows = [row for row in range(panel.scored) if sizes[row] > 1]
    if not rows:
        return Scores(panel.scored, {})
    turns = range(max(sizes))
    weights, pooled = _turn_weights(sizes, len(turns)), dict[str, Measure]()

    def add(measures: Mapping[str, Measure], turn: int, images: Sequence[int]) -> None:
        for name, measure in measures.items():
            empty = np.zeros((len(sizes), measure.statistics.shape[1]))
            total = pooled.setdefault(name, replace(measure, statistics=empty))
            total.statistics[images] += weights[turn, images][:, None] * measure.statistics

    def take_turn(turn: int) -> Sample:
        own = [[texts[turn % len(texts)]] for texts in truths]
        others = [[t for i, t in enumerate(texts) if i != turn % len(texts)] for texts in truths]
        return Sample(panel.images, panel.images, own, others)

    samples = list(map(take_turn, turns))
    scored = [
        scorer.sample(s.images, s.ranked, s.references) for s in (t.take(rows) for t in samples)
    ]
    names = set(scorer.metrics if metrics is None else metrics) - set(
        scorer.config.needing("ranked")
    )
    everyone = list(range(len(sizes)))
    for turn, sample, measures in zip(turns, samples, scorer.measure(scored, names), strict=True):
        add(measures, turn, rows)
        if matcher.targets:
            others = panel.without(sample.ranked, matcher)
            add(recall(matcher(sample.ranked) > 0, others, matcher.targets, 1), turn, everyone)
            add(word_recall(sample.ranked, others, matcher), turn, everyone)
            if turn < max(1, JUDGED // len(sizes)):
                add(
                    scorer.judge(sample.captions, sample.references, in_corpus=True), turn, everyone
                )
    # An image is a hit for some of its references and not for others, so hits are not counted.
    pairs, details = (
        pair_counts(panel.matching > 0, panel, matcher.targets) if matcher.targets else ({}, {})
    )
    pairs = {name: {"images": counts["images"]} for name, counts in pairs.items()}
    estimates = Bootstrap(len(sizes), scorer.seed).each(pooled)
    return Scores(panel.scored, estimates, pairs, {"captions_per_image": 1, **details})


def people_beside(people: Scores, scorer: Scorer, captioned: Collection[str]) -> dict[str, float]:
    """Return people's headline scores on the images that a user has captioned.

    A person's false alarm is a pair that no other reference says. If the images were chosen for
    showing a pair, such cases are most of the control images, so false alarms and net recall are
    left out.
    """
    found, panel = people.headline, scorer.panel(captioned)
    said_once = ((panel.matching == 1) & panel.in_sample.noun).sum()
    enough = min(panel.noun_only.sum(), panel.modifier_only.sum()) >= said_once
    if enough and scorer.pair_images is None:
        return found
    return {key: v for key, v in found.items() if not ("false_alarms" in key or "net_" in key)}
