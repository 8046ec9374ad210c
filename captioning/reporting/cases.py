"""What each system said of each image, and how the scores count it for each held-out pair."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from captioning.benchmark.concepts import Pair, Target, word_set
from captioning.benchmark.matching import Matcher, Rule
from captioning.evaluation.scoring import Scorer
from captioning.language.tokens import pieces, words

type Spans = list[tuple[int, int]]  # of characters
type Marks = dict[str, dict[str, Spans]]  # by text, then by each target that it says
# What an image's references have of a target. `other` is what no rate of net recall is taken over.
type Group = Literal["present", "absent", "noun", "modifier", "other"]


class Outcome(NamedTuple):
    """That a system said the target, or did not, of an image in a group."""

    name: str
    plural: str
    group: Group
    said: bool


HIT = Outcome("hit", "Hits", "present", True)
MISS = Outcome("miss", "Misses", "present", False)
PAIR_OUTCOMES = (
    HIT,
    MISS,
    Outcome("noun false alarm", "Noun false alarms", "noun", True),
    Outcome("modifier false alarm", "Modifier false alarms", "modifier", True),
)
CONCEPT_OUTCOMES = (HIT, MISS, Outcome("false alarm", "False alarms", "absent", True))
UNCOUNTED = Outcome("other false alarm", "Other false alarms", "other", True)

PAIR_DEFINITIONS = (
    "A hit says the pair where a reference does, and a miss does not. A false alarm says it where no "
    "reference does, which may yet be true of the picture. It counts among the pictures whose "
    "references have the noun, or among those that have the modifier, or both."
)
CONCEPT_DEFINITIONS = (
    "A hit says the concept where a reference does, and a miss does not. A false alarm says it where "
    "no reference does, which may yet be true of the picture."
)


class Count(NamedTuple):
    found: int
    images: int

    @property
    def percent(self) -> str:
        return f"{100 * (self.found / self.images):.1f}" if self.images else ""


def drawn(images: Iterable[str]) -> list[str]:
    """In an order that nobody chose, and that other images or systems do not change."""
    return sorted(images, key=lambda image: sha256(image.encode()).digest())


@dataclass(frozen=True)
class Said:
    name: str
    captions: Mapping[str, Sequence[str]]  # by image, best first
    prototypes: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)  # image, text
    competes: bool = True
    rule: Rule | None = None  # if its captions are matched otherwise than the references
    seeds: Sequence[int] = ()  # the captions are those of the first


@dataclass(frozen=True)
class Cases:
    title: str
    targets: Sequence[Target]
    top: int
    references: Mapping[str, Sequence[str]]
    groups: Mapping[tuple[str, Group], frozenset[str]]  # the images, by target and group
    systems: Mapping[str, Said]  # the first two are shown first
    marks: Mapping[Rule | None, Marks]
    pictures: Mapping[str, Path]

    @property
    def of_pairs(self) -> bool:
        return any(isinstance(target, Pair) for target in self.targets)

    @property
    def outcomes(self) -> Sequence[Outcome]:
        return PAIR_OUTCOMES if self.of_pairs else CONCEPT_OUTCOMES if self.targets else ()

    @property
    def definitions(self) -> str:
        return PAIR_DEFINITIONS if self.of_pairs else CONCEPT_DEFINITIONS

    @property
    def depths(self) -> list[int]:
        """How many of an image's captions the scores read."""
        lists = (texts for said in self.systems.values() for texts in said.captions.values())
        return [1, self.top] if self.top > 1 and any(len(texts) > 1 for texts in lists) else [1]

    def marks_of(self, system: str | None) -> Marks:
        """None is the references."""
        return self.marks[None if system is None else self.systems[system].rule]

    def says(self, texts: Iterable[str], target: str, system: str | None = None) -> bool:
        marks = self.marks_of(system)
        return any(target in marks.get(text, ()) for text in texts)

    def having(self, system: str, target: str, outcome: Outcome, depth: int = 1) -> list[str]:
        captions = self.systems[system].captions
        return drawn(
            image
            for image in self.groups[target, outcome.group] & captions.keys()
            if self.says(captions[image][:depth], target, system) == outcome.said
        )

    def count(self, system: str, target: str, outcome: Outcome, depth: int = 1) -> Count:
        images = self.groups[target, outcome.group] & self.systems[system].captions.keys()
        return Count(len(self.having(system, target, outcome, depth)), len(images))


def _spans(target: Target, text: str) -> Spans:
    """Where the target's words stand. A sentence may bind two from afar, so each is marked."""
    present = word_set(text)
    terms = (term for concept in target.concepts for term in concept.search_terms)
    marked = frozenset().union(*(term for term in terms if term <= present))
    wanted = {at for piece, at in pieces(text) if piece in marked}
    found, start = [], 0
    for place, word in enumerate(words(text)):
        pattern = re.compile(re.escape(word).replace("'", "['\u2019]"), re.IGNORECASE)
        if match := pattern.search(text, start):
            start = match.end()
            if place in wanted:
                found.append(match.span())
    return found


def _marks(lists: Iterable[Mapping[str, Sequence[str]]], matcher: Matcher) -> Marks:
    texts = list(dict.fromkeys(text for each in lists for own in each.values() for text in own))
    return {
        text: {target.name: _spans(target, text) for target in compress(matcher.targets, said)}
        for text, said in zip(texts, matcher([[text] for text in texts]), strict=True)
        if said.any()
    }


def gather_cases(
    title: str, scorer: Scorer, systems: Mapping[str, Said], pictures: Mapping[str, Path]
) -> Cases:
    """The images, their groups and the rule for a match are all the scorer's own."""
    matcher = scorer.matcher
    panel = scorer.panel({image for said in systems.values() for image in said.captions})
    references = {image: scorer.references[image] for image in panel.images}
    scored = np.arange(len(panel.images))[:, None] < panel.scored
    masks: dict[Group, np.ndarray] = {
        "present": scored & (panel.matching > 0),
        "absent": scored & (panel.matching == 0),
        "noun": panel.noun_only,
        "modifier": panel.modifier_only,
        "other": (panel.matching == 0) & ~panel.noun_only & ~panel.modifier_only,
    }
    groups = {
        (target.name, group): frozenset(compress(panel.images, mask[:, column]))
        for column, target in enumerate(matcher.targets)
        for group, mask in masks.items()
    }
    marks = {}
    for rule in dict.fromkeys([None, *(said.rule for said in systems.values())]):
        lists = [said.captions for said in systems.values() if said.rule == rule]
        marks[rule] = (
            _marks(lists, Matcher(matcher.targets, matcher.parser, rule))
            if rule
            else _marks([references, *lists], matcher)
        )
    top = scorer.config.top
    return Cases(title, matcher.targets, top, references, groups, systems, marks, pictures)
