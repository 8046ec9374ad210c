"""The two ends of the scale: captions that ignore the picture, and those of people."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count as numbers
from typing import Any

import numpy as np

from captioning.batches.corpus import Ragged
from captioning.benchmark.concepts import Target
from captioning.evaluation.cider import ORDERS, ngrams
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.estimates import Bootstrap, Floats, Measure
from captioning.evaluation.files import ByImage
from captioning.evaluation.likeness import Trial, likeness
from captioning.evaluation.matching import Matcher, ProseMatcher
from captioning.evaluation.nouns import MOST
from captioning.evaluation.panel import Panel
from captioning.evaluation.recall import pair_counts, recall
from captioning.evaluation.scores import Scores
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.tokens import words

VOTERS = 10_000  # images; more would change little


def blind_captions(
    training_captions_by_image: Mapping[Any, Sequence[str]] | Sequence[Sequence[str]], count: int
) -> list[str]:
    """The distinct captions most like all others, by the cosine of CIDEr's n-gram vectors."""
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
    """[turns, images]. An image's references weigh alike and add up to 1; a lone one weighs 0."""
    weights = np.zeros((turns, len(sizes)))
    for image, size in enumerate(sizes):
        uses = Counter(turn % size for turn in range(turns))
        weights[:, image] = [(size > 1) / size / uses[turn % size] for turn in range(turns)]
    return weights


def score_people(
    references: ByImage,
    targets: Sequence[Target],
    config: EvaluateConfig,
    parse: ParseConfig,
    seed: int = 0,
    scored: Collection[str] | None = None,
    noun_sample: tuple[int, int] = (MOST, 0),
) -> Scores:
    """Each reference in turn against its image's others, on the draws that `score_systems` makes.

    An image with one reference is left out; if all are, there are no estimates.
    """
    parser = CachedParser(parse)
    matcher = Matcher(targets if "recall" in config.metrics else (), parser)
    panel = Panel.of(references, scored, references, matcher, noun_sample)
    truths = [[text for text in references[image] if words(text)] for image in panel.images]
    sizes = [len(texts) for texts in truths]
    rows = [row for row in range(panel.scored) if sizes[row] > 1]
    if not rows:
        return Scores(panel.scored, {})
    turns = range(max(sizes))
    own = [[texts[turn % len(texts)] for texts in truths] for turn in turns]
    trials = [
        Trial(
            [[t for i, t in enumerate(truths[row]) if i != turn % sizes[row]] for row in rows],
            [[own[turn][row] for row in rows]],
        )
        for turn in turns
    ]
    weights, pooled = _turn_weights(sizes, len(turns)), dict[str, Measure]()

    def add(measures: Mapping[str, Measure], turn: int, images: Sequence[int]) -> None:
        for name, measure in measures.items():
            empty = np.zeros((len(sizes), measure.statistics.shape[1]))
            total = pooled.setdefault(name, Measure(empty, measure.from_totals))
            total.statistics[images] += weights[turn, images][:, None] * measure.statistics

    as_system = ProseMatcher(matcher.targets, parser) if config.matching == "prose" else matcher
    for turn, (measures,) in enumerate(likeness(trials, config, parser)):
        add(measures, turn, rows)
        if matcher.targets:
            alone = [[text] for text in own[turn]]
            said, nouns = matcher(alone), matcher.nouns(alone)
            others = replace(panel, matching=panel.matching - said, nouns=panel.nouns - nouns)
            add(recall(as_system(alone) > 0, others, targets, 1), turn, list(range(len(sizes))))
    # An image is a hit for some of its references and not for others, so hits are not counted.
    pairs, details = (
        pair_counts(panel.matching > 0, panel, targets) if matcher.targets else ({}, {})
    )
    pairs = {name: {"images": counts["images"]} for name, counts in pairs.items()}
    bootstrap = Bootstrap(panel.scored, seed, len(sizes) - panel.scored)
    return Scores(panel.scored, bootstrap.each(pooled), pairs, details)
