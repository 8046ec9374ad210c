"""Propose groups of pairs that can be held out while leaving enough training and test images."""

import math
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import at_least, require, some
from captioning.benchmark.concepts import Concept, Concepts, Pair, PairOrRelation
from captioning.benchmark.matching import parse_sentences
from captioning.benchmark.occurrences import Occurrences, new_concepts
from captioning.benchmark.prose.word_classes import is_alive, is_person
from captioning.benchmark.splitting import hold_out, without_leaks
from captioning.datasets.dataset import Example, in_stored_order, picture_numbers
from captioning.language.cache import CachedParser

MOST_HELD_OUT = 0.3  # the largest share of the training images that one group may remove
LEAST_KEPT = 0.5  # the share of each concept's training images that must remain
MOST_USES = 2  # the most pairs of a group that may use one concept, or overlapping concepts
# The largest share of a group's pairs that may be about people, who are in most captions and would
# otherwise fill the group.
MOST_PEOPLE = 0.5
CHILDREN = ("baby", "boy", "child", "girl", "kid", "toddler")

type NewWords = dict[str, dict[str, list[str]]]  # concepts to add, in a concept file's layout


@dataclass(frozen=True)
class GroupRequirements:
    """How many `groups` to propose, each with up to `size` pairs."""

    groups: int = 1
    size: int = 6
    min_test: int = 20  # the fewest test images of each pair
    min_apart: int = 50  # the fewest training images that each concept must keep

    def __post_init__(self) -> None:
        at_least(1, self, "groups", "size", "min_apart")
        at_least(2, self, "min_test")


@dataclass(frozen=True)
class PairImageCounts:
    pair: PairOrRelation
    val: int
    test: int
    apart: dict[str, int]  # for each concept, its remaining training images


@dataclass(frozen=True)
class HeldOutGroup:
    pairs: list[PairImageCounts]
    train: int
    val: int
    test: int
    untrained: int  # images dropped for having all words of a pair, or for being a duplicate


def _noun_kind(pair: Pair) -> str:
    name = pair.noun.name
    if is_person(name):
        return "people"
    return "animals" if is_alive(name) or pair.noun.category == "animate" else "things"


def _modifier_kind(pair: Pair) -> str:
    return "action" if pair.other.pos == "VERB" else pair.other.category


def _is_worth_testing(pair: Pair) -> bool:
    """Reject "young boy", which says no more than "boy", and "white man", which names no colour."""
    if _noun_kind(pair) != "people":
        return True
    is_age = pair.noun.name in CHILDREN and pair.other.name in ("small", "young")
    return not is_age and pair.other.category != "colour"


def _overlap(one: Concept, other: Concept) -> bool:
    return one.pos == other.pos and not one.forms.isdisjoint(other.forms)


def _repeats(pair: Pair, chosen: Sequence[Pair]) -> int:
    """Count the words, kinds of noun and kinds of modifier that the pair shares with the chosen pairs."""
    return sum(
        _overlap(pair.noun, other.noun)
        + _overlap(pair.other, other.other)
        + (_noun_kind(pair) == _noun_kind(other))
        + (_modifier_kind(pair) == _modifier_kind(other))
        for other in chosen
    )


def _is_varied(pair: Pair, chosen: Sequence[Pair], size: int) -> bool:
    """Check that adding the pair keeps the group's words varied enough."""
    nouns = [_overlap(pair.noun, other.noun) for other in chosen]
    modifiers = [_overlap(pair.other, other.other) for other in chosen]
    people = sum(_noun_kind(each) == "people" for each in (*chosen, pair))
    return (
        max(sum(nouns), sum(modifiers)) < MOST_USES
        and not any(map(all, zip(nouns, modifiers, strict=True)))  # such as child_run and boy_run
        and people <= math.ceil(MOST_PEOPLE * size)
    )


class Census:
    """Counts the images that a split of kind `common` would have if given pairs were held out.

    A word that is in at least `least` images and in no known concept becomes a concept too.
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
        examples = in_stored_order(examples)  # which decides the images that are drawn to validate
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

    def new_words(self, pairs: Iterable[PairOrRelation]) -> NewWords:
        """Return the concepts of these pairs that the concept file does not list yet."""
        new: NewWords = {}
        for concept in (concept for pair in pairs for concept in pair.concepts):
            if concept not in self.known and concept in self.frequent:
                new.setdefault(concept.category, {})[concept.name] = [concept.name]
        return new

    def group(self, pairs: Sequence[PairOrRelation]) -> HeldOutGroup:
        """Count the images of the split that holds out these pairs."""

        def mask(images: Callable[[PairOrRelation], Set[int]]) -> NDArray[np.bool_]:
            found = np.zeros(len(self), bool)
            found[[image for pair in pairs for image in images(pair)]] = True
            return found

        parts = hold_out(mask(self.found.saying), self.source, self.validation, self.seed)
        scored = np.union1d(parts[2], np.flatnonzero(self.source != "train"))
        parts = without_leaks(parts, mask(self.found.with_all_words), self.pictures, scored)
        train, val, test = (set(part.tolist()) for part in parts)
        proposed = [
            PairImageCounts(
                pair,
                len(self.found.saying(pair) & val),
                len(self.found.saying(pair) & test),
                {name: len(own & train) for name, own in self.found.by_concept(pair).items()},
            )
            for pair in pairs
        ]
        untrained = len(self.pool - train - val - test)
        return HeldOutGroup(proposed, len(train), len(val), len(test), untrained)

    def tests(self, pair: Pair) -> float:
        """Estimate the pair's test images. The exact number depends on the other pairs in its group."""
        saying = self.found.saying(pair)
        return len(saying) - self.validation * len(saying & self.pool)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every pair that some caption says, ordered by decreasing number of test images."""
        found = self.found.pairs(self.concepts)
        return sorted(found, key=lambda pair: (-self.tests(pair), pair.name))

    def groups(self, wanted: GroupRequirements) -> list[HeldOutGroup]:
        """Propose up to `wanted.groups` groups, or fewer if the data set is too small."""
        waiting = [
            pair
            for pair in self.pairs
            if _is_worth_testing(pair)
            and self.tests(pair) >= wanted.min_test
            and len(self.found.saying(pair) & self.pool) >= 2
        ]
        chosen = [self._choose(waiting, wanted) for _ in range(wanted.groups)]
        return [self.group(pairs) for pairs in chosen if pairs]

    def _choose(self, waiting: list[Pair], wanted: GroupRequirements) -> list[Pair]:
        """Move pairs from `waiting` into a group, each time taking the least similar pair."""
        chosen: list[Pair] = []
        # Try last the pairs that remove so many images that few others would fit.
        share = 1.5 * MOST_HELD_OUT * len(self.pool) / wanted.size
        costly = {p for p in waiting if len(self.found.with_all_words(p) & self.pool) > share}
        while len(chosen) < wanted.size:
            order = sorted(
                (pair for pair in waiting if _is_varied(pair, chosen, wanted.size)),
                key=lambda pair: (
                    pair in costly,
                    _repeats(pair, chosen),
                    _noun_kind(pair) == "people",  # these are frequent enough to be added later
                    bool(self.new_words([pair])),  # prefer listed concepts, which have synonyms
                ),
            )
            pair = next((pair for pair in order if self._fits([*chosen, pair], wanted)), None)
            if pair is None:
                break
            chosen.append(pair)
            waiting.remove(pair)
        return chosen

    def _fits(self, pairs: Sequence[Pair], wanted: GroupRequirements) -> bool:
        """Check that holding out these pairs leaves enough training and test images."""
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
        """Name the three pairs with the most test images, for an error message."""
        return some(f"{pair.name} {self.tests(pair):.0f}" for pair in self.pairs[:3]) or "none"


def propose(census: Census, wanted: GroupRequirements) -> list[HeldOutGroup]:
    groups = census.groups(wanted)
    require(
        groups,
        f"no pair has {wanted.min_test} test images and leaves both its concepts in "
        f"{wanted.min_apart} training images (each concept must also keep {LEAST_KEPT:.0%} of "
        f"its training images, and a group may hold out at most "
        f"{MOST_HELD_OUT:.0%} of all): lower --min-test or --min-apart. The most frequent "
        f"pairs have these test images: {census.commonest()}",
    )
    return groups
