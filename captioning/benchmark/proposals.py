"""Groups of pairs that a data set can afford to hold out."""

import math
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import at_least, require, some
from captioning.benchmark.concepts import Concept, Concepts, Pair
from captioning.benchmark.matching import parse_sentences
from captioning.benchmark.occurrences import Occurrences, new_concepts
from captioning.benchmark.prose.wording import is_alive, is_person
from captioning.benchmark.splitting import hold_out, without_leaks
from captioning.datasets.dataset import Example, picture_numbers
from captioning.language.cache import CachedParser

MOST_HELD_OUT = 0.3  # of the training images, by one group
LEAST_KEPT = 0.5  # of the training images of each concept, after the whole group is held out
MOST_USES = 2  # of one concept in a group; concepts that share words count as one
MOST_PEOPLE = 0.5  # of a group's size. People are in most captions, and would take every place
CHILDREN = ("baby", "boy", "child", "girl", "kid", "toddler")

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
    untrained: int  # left out of training for having both words of a pair, or for being a copy


def _noun_kind(pair: Pair) -> str:
    name = pair.noun.name
    if is_person(name):
        return "people"
    return "animals" if is_alive(name) or pair.noun.category == "animate" else "things"


def _modifier_kind(pair: Pair) -> str:
    return "action" if pair.other.pos == "VERB" else pair.other.category


def _is_worth_testing(pair: Pair) -> bool:
    """Not "young boy", which says no more than "boy"; nor "white man", which names no colour."""
    if _noun_kind(pair) != "people":
        return True
    is_age = pair.noun.name in CHILDREN and pair.other.name in ("small", "young")
    return not is_age and pair.other.category != "colour"


def _overlap(one: Concept, other: Concept) -> bool:
    return one.pos == other.pos and not one.forms.isdisjoint(other.forms)


def _repeats(pair: Pair, chosen: Sequence[Pair]) -> int:
    """How much the pair has in common with those chosen: words, and kinds of noun and modifier."""
    return sum(
        _overlap(pair.noun, other.noun)
        + _overlap(pair.other, other.other)
        + (_noun_kind(pair) == _noun_kind(other))
        + (_modifier_kind(pair) == _modifier_kind(other))
        for other in chosen
    )


def _is_varied(pair: Pair, chosen: Sequence[Pair], size: int) -> bool:
    """Whether the pair may join those chosen, as far as its words go."""
    nouns = [_overlap(pair.noun, other.noun) for other in chosen]
    modifiers = [_overlap(pair.other, other.other) for other in chosen]
    people = sum(_noun_kind(each) == "people" for each in (*chosen, pair))
    return (
        max(sum(nouns), sum(modifiers)) < MOST_USES
        and not any(map(all, zip(nouns, modifiers, strict=True)))  # child_run beside boy_run
        and people <= math.ceil(MOST_PEOPLE * size)
    )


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
        self.frequent = set(new_concepts(sentences, known, least))
        self.concepts = known.extended(self.frequent)
        self.found = Occurrences(images, parses)
        self.pictures = picture_numbers(examples)
        self.source = np.array([example.source for example in examples])
        self.pool = set(np.flatnonzero(self.source == "train").tolist())

    def __len__(self) -> int:
        return len(self.source)

    def new_words(self, pairs: Iterable[Pair]) -> NewWords:
        new: NewWords = {}
        for concept in (concept for pair in pairs for concept in (pair.noun, pair.other)):
            if concept not in self.known and concept in self.frequent:
                new.setdefault(concept.category, {})[concept.name] = [concept.name]
        return new

    def group(self, pairs: Sequence[Pair]) -> Group:
        def mask(images: Callable[[Pair], Set[int]]) -> NDArray[np.bool_]:
            found = np.zeros(len(self), bool)
            found[[image for pair in pairs for image in images(pair)]] = True
            return found

        parts = hold_out(mask(self.found.saying), self.source, self.validation, self.seed)
        scored = np.union1d(parts[2], np.flatnonzero(self.source != "train"))
        parts = without_leaks(parts, mask(self.found.with_both_words), self.pictures, scored)
        train, val, test = (set(part.tolist()) for part in parts)
        proposed = [
            Proposed(
                pair,
                len(self.found.saying(pair) & val),
                len(self.found.saying(pair) & test),
                {c.name: len(self.found.having(c) & train) for c in (pair.noun, pair.other)},
            )
            for pair in pairs
        ]
        untrained = len(self.pool - train - val - test)
        return Group(proposed, len(train), len(val), len(test), untrained)

    def tests(self, pair: Pair) -> float:
        """How many test images to expect. Which of them validate depends on the whole group."""
        saying = self.found.saying(pair)
        return len(saying) - self.validation * len(saying & self.pool)

    @cached_property
    def pairs(self) -> list[Pair]:
        """All that some caption says, those with the most test images first."""
        found = self.found.pairs(self.concepts)
        return sorted(found, key=lambda pair: (-self.tests(pair), pair.name))

    def groups(self, wanted: Wanted) -> list[Group]:
        """As many as fit, up to those wanted."""
        waiting = [
            pair
            for pair in self.pairs
            if _is_worth_testing(pair)
            and self.tests(pair) >= wanted.min_test
            and len(self.found.saying(pair) & self.pool) >= 2
        ]
        chosen = [self._choose(waiting, wanted) for _ in range(wanted.groups)]
        return [self.group(pairs) for pairs in chosen if pairs]

    def _choose(self, waiting: list[Pair], wanted: Wanted) -> list[Pair]:
        """Take pairs out of `waiting`, each time the one that is least like those already taken."""
        chosen: list[Pair] = []
        # No pair takes so much of the allowance that the rest of the group cannot follow.
        share = 1.5 * MOST_HELD_OUT * len(self.pool) / wanted.size
        costly = {p for p in waiting if len(self.found.with_both_words(p) & self.pool) > share}
        while len(chosen) < wanted.size:
            order = sorted(
                (pair for pair in waiting if _is_varied(pair, chosen, wanted.size)),
                key=lambda pair: (
                    pair in costly,
                    _repeats(pair, chosen),
                    _noun_kind(pair) == "people",  # common enough to fit in later
                    bool(self.new_words([pair])),  # a listed concept has synonyms
                ),
            )
            pair = next((pair for pair in order if self._fits([*chosen, pair], wanted)), None)
            if pair is None:
                break
            chosen.append(pair)
            waiting.remove(pair)
        return chosen

    def _fits(self, pairs: Sequence[Pair], wanted: Wanted) -> bool:
        group = self.group(pairs)
        return len(self.pool) - group.train <= MOST_HELD_OUT * len(self.pool) and all(
            found.test >= wanted.min_test
            and found.apart[concept.name] >= wanted.min_apart
            and found.apart[concept.name]
            >= LEAST_KEPT * len(self.found.having(concept) & self.pool)
            for found in group.pairs
            for concept in found.pair.concepts
        )

    def commonest(self) -> str:
        """The three pairs with the most test images, for a message."""
        return some(f"{pair.name} {self.tests(pair):.0f}" for pair in self.pairs[:3]) or "none"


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
