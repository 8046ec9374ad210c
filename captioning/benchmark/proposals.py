"""Groups of pairs that a data set can afford to hold out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import at_least, require, some
from captioning.benchmark.concepts import Concepts, Pair
from captioning.benchmark.matching import parse_sentences
from captioning.benchmark.occurrences import Occurrences, new_concepts
from captioning.benchmark.splitting import hold_out, without_leaks
from captioning.datasets.dataset import Example, picture_numbers
from captioning.language.cache import CachedParser

MOST_HELD_OUT = 0.3  # of the training images, by one group
LEAST_KEPT = 0.25  # of the training images of each concept
MOST_USES = 2  # of one concept in a group

type NewWords = dict[str, dict[str, list[str]]]  # the concepts to add, as a concept file has them


@dataclass(frozen=True)
class Wanted:
    groups: int = 1
    size: int = 6
    min_test: int = 20
    min_apart: int = 50

    def __post_init__(self) -> None:
        at_least(1, self, "groups", "size", "min_apart")
        at_least(2, self, "min_test")


@dataclass(frozen=True)
class Proposed:
    pair: Pair
    val: int
    test: int
    apart: dict[str, int]  # for both concepts, the images left in training that have it


@dataclass(frozen=True)
class Group:
    pairs: list[Proposed]
    train: int
    val: int
    test: int


class Census:
    """What holding out pairs would leave of a data set, as a split of kind `common` counts it.

    A word in `least` images that no known concept covers is a concept too.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        parser: CachedParser,
        known: Concepts,
        least: int,
        validation: float = 1,
        seed: int = 0,
    ) -> None:
        images = [example.captions for example in examples]
        parses = dict(parse_sentences(dict.fromkeys(t for texts in images for t in texts), parser))
        sentences = [[parse for text in texts for parse in parses[text]] for texts in images]
        self.known, self.validation, self.seed = set(known), validation, seed
        self.concepts = known.extended(new_concepts(sentences, known, least))
        self.found = Occurrences(images, parses, self.concepts)
        self.with_words = cache(self.found.with_both_words)
        self.pictures = picture_numbers(examples)
        self.source = np.array([example.source for example in examples])
        self.pool = set(np.flatnonzero(self.source == "train").tolist())

    def __len__(self) -> int:
        return len(self.source)

    def new_words(self, pairs: Iterable[Pair]) -> NewWords:
        new: NewWords = {}
        for concept in (concept for pair in pairs for concept in (pair.noun, pair.other)):
            if concept not in self.known:
                new.setdefault(concept.category, {})[concept.name] = [concept.name]
        return new

    def group(self, pairs: Sequence[Pair]) -> Group:
        def mask(images: Callable[[Pair], Set[int]]) -> NDArray[np.bool_]:
            found = np.zeros(len(self), bool)
            found[[image for pair in pairs for image in images(pair)]] = True
            return found

        parts = hold_out(mask(self.found.saying), self.source, self.validation, self.seed)
        scored = np.union1d(parts[2], np.flatnonzero(self.source != "train"))
        parts = without_leaks(parts, mask(self.with_words), self.pictures, scored)
        train, val, test = (set(part.tolist()) for part in parts)
        proposed = [
            Proposed(
                pair,
                len(self.found.saying(pair) & val),
                len(self.found.saying(pair) & test),
                {c.name: len(self.found.alone[c] & train) for c in (pair.noun, pair.other)},
            )
            for pair in pairs
        ]
        return Group(proposed, len(train), len(val), len(test))

    def tests(self, pair: Pair) -> float:
        """How many test images to expect. Which of them validate depends on the whole group."""
        saying = self.found.saying(pair)
        return len(saying) - self.validation * len(saying & self.pool)

    def groups(self, wanted: Wanted) -> list[Group]:
        """As many as fit, up to those wanted. Known concepts go first, since they have synonyms."""
        waiting = [
            pair
            for pair in self.found.pairs
            if self.tests(pair) >= wanted.min_test and len(self.found.saying(pair) & self.pool) >= 2
        ]
        waiting.sort(key=lambda pair: (bool(self.new_words([pair])), -self.tests(pair), pair.name))
        chosen = [self._choose(waiting, wanted) for _ in range(wanted.groups)]
        return [self.group(pairs) for pairs in chosen if pairs]

    def _choose(self, waiting: list[Pair], wanted: Wanted) -> list[Pair]:
        """Take pairs out of `waiting`, adjectives and verbs in turn for as long as both last."""
        chosen: list[Pair] = []
        # No pair takes so much of the allowance that the rest of the group cannot follow.
        share = 1.5 * MOST_HELD_OUT * len(self.pool) / wanted.size
        while len(chosen) < wanted.size:
            turn = ("ADJ", "VERB")[len(chosen) % 2]
            order = sorted(
                waiting,
                key=lambda p: (len(self.with_words(p) & self.pool) > share, p.other.pos != turn),
            )
            pair = next((pair for pair in order if self._fits([*chosen, pair], wanted)), None)
            if pair is None:
                break
            chosen.append(pair)
            waiting.remove(pair)
        return chosen

    def _fits(self, pairs: Sequence[Pair], wanted: Wanted) -> bool:
        uses = Counter(part for pair in pairs for part in (pair.noun, pair.other))
        if max(uses.values()) > MOST_USES:
            return False
        group = self.group(pairs)
        apart = {name: count for found in group.pairs for name, count in found.apart.items()}
        return (
            len(self.pool) - group.train <= MOST_HELD_OUT * len(self.pool)
            and all(found.test >= wanted.min_test for found in group.pairs)
            and all(
                apart[part.name]
                >= max(wanted.min_apart, LEAST_KEPT * len(self.found.alone[part] & self.pool))
                for part in uses
            )
        )

    def commonest(self) -> str:
        """The three pairs with the most test images, for a message."""
        best = sorted(self.found.pairs, key=lambda pair: (-self.tests(pair), pair.name))[:3]
        return some(f"{pair.name} {self.tests(pair):.0f}" for pair in best) or "none"


def propose(census: Census, wanted: Wanted) -> list[Group]:
    groups = census.groups(wanted)
    require(
        groups,
        f"no pair has {wanted.min_test} test images and leaves both its concepts in "
        f"{wanted.min_apart} training images (and {LEAST_KEPT:.0%} of theirs, with at most "
        f"{MOST_HELD_OUT:.0%} of all held out): lower --min-test or --min-apart. The most frequent "
        f"pairs have these test images: {census.commonest()}",
    )
    return groups
