"""Each system's captions for each image, classified as hits, misses and false alarms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from captioning.benchmark.concepts import Concept, Relation, Target, word_set
from captioning.benchmark.matching import Matcher, Rule
from captioning.evaluation.scoring import Scorer
from captioning.language.tokens import pieces, words

type Spans = list[tuple[int, int]]  # start and end, in characters
type Marks = dict[str, dict[str, Spans]]  # by text, then by each target that it says
# What an image's references contain of a target. Net recall does not use the images in `other`.
type ImageGroup = Literal["present", "absent", "noun", "modifier", "other"]


class CaptionOutcome(NamedTuple):
    """A hit, miss or false alarm: a group of images, and whether the system said the target."""

    name: str
    plural: str
    group: ImageGroup
    said: bool


HIT = CaptionOutcome("hit", "Hits", "present", True)
MISS = CaptionOutcome("miss", "Misses", "present", False)
PAIR_OUTCOMES = (
    HIT,
    MISS,
    CaptionOutcome("noun false alarm", "Noun false alarms", "noun", True),
    CaptionOutcome("modifier false alarm", "Modifier false alarms", "modifier", True),
)
CONCEPT_OUTCOMES = (HIT, MISS, CaptionOutcome("false alarm", "False alarms", "absent", True))
UNCOUNTED = CaptionOutcome("other false alarm", "Other false alarms", "other", True)

DEFINITIONS = (
    "If a reference of the image says the {0}, a caption is a hit when it says the {0} too, and a miss "
    "when it does not. If no reference says the {0}, a caption that says it is a false alarm, though "
    "it may still be true of the picture."
)
ALARM_KINDS = (
    " Noun false alarms are counted on images whose references have the pair's noun, and modifier false "
    "alarms on those that have its adjective or verb. An image can count for both."
)
RELATION_ALARMS = (
    " For a relation, noun false alarms are counted on images with both of its nouns, and modifier false "
    "alarms on images with its verb or preposition and either noun. The counts here pool those two "
    "nouns, whereas the score is the larger of their two rates."
)


class OutcomeCount(NamedTuple):
    found: int
    images: int

    @property
    def percent(self) -> str:
        return f"{100 * (self.found / self.images):.1f}" if self.images else ""


def drawn(images: Iterable[str]) -> list[str]:
    """Order images by a hash of their ids: arbitrary, but the same in every run."""
    return sorted(images, key=lambda image: sha256(image.encode()).digest())


@dataclass(frozen=True)
class SystemCaptions:
    name: str
    captions: Mapping[str, Sequence[str]]  # by image, best first
    prototypes: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)  # image, text
    competes: bool = True
    rule: Rule | None = None  # set if its captions use another matching rule than the references
    seeds: Sequence[int] = ()  # the captions come from the first seed


@dataclass(frozen=True)
class Cases:
    """The references and all systems' captions for one split, with the pairs found in them."""

    title: str
    targets: Sequence[Target]
    top: int
    references: Mapping[str, Sequence[str]]
    groups: Mapping[tuple[str, ImageGroup], frozenset[str]]  # the images, by target and group
    systems: Mapping[str, SystemCaptions]  # the first two are shown first
    marks: Mapping[Rule | None, Marks]
    pictures: Mapping[str, Path]

    @property
    def of_pairs(self) -> bool:
        return any(not isinstance(target, Concept) for target in self.targets)

    @property
    def outcomes(self) -> Sequence[CaptionOutcome]:
        return PAIR_OUTCOMES if self.of_pairs else CONCEPT_OUTCOMES if self.targets else ()

    @property
    def definitions(self) -> str:
        if self.of_pairs:
            has_relation = any(isinstance(target, Relation) for target in self.targets)
            return DEFINITIONS.format("pair") + ALARM_KINDS + RELATION_ALARMS * has_relation
        return DEFINITIONS.format("concept")

    @property
    def depths(self) -> list[int]:
        """The values of K at which outcomes are counted among the top K captions."""
        lists = (texts for said in self.systems.values() for texts in said.captions.values())
        return [1, self.top] if self.top > 1 and any(len(texts) > 1 for texts in lists) else [1]

    def marks_of(self, system: str | None) -> Marks:
        """The pairs found in a system's captions, or in the references if `system` is None."""
        return self.marks[None if system is None else self.systems[system].rule]

    def says(self, texts: Iterable[str], target: str, system: str | None = None) -> bool:
        marks = self.marks_of(system)
        return any(target in marks.get(text, ()) for text in texts)

    def having(
        self, system: str, target: str, outcome: CaptionOutcome, depth: int = 1
    ) -> list[str]:
        captions = self.systems[system].captions
        return drawn(
            image
            for image in self.groups[target, outcome.group] & captions.keys()
            if self.says(captions[image][:depth], target, system) == outcome.said
        )

    def count(
        self, system: str, target: str, outcome: CaptionOutcome, depth: int = 1
    ) -> OutcomeCount:
        images = self.groups[target, outcome.group] & self.systems[system].captions.keys()
        return OutcomeCount(len(self.having(system, target, outcome, depth)), len(images))


def _spans(target: Target, text: str) -> Spans:
    """The character spans of every occurrence of the target's words in the text."""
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
    title: str, scorer: Scorer, systems: Mapping[str, SystemCaptions], pictures: Mapping[str, Path]
) -> Cases:
    """Classify captions with the scorer's images and matcher, so that counts agree with scores."""
    matcher = scorer.matcher
    panel = scorer.panel({image for said in systems.values() for image in said.captions})
    references = {image: scorer.references[image] for image in panel.images}
    scored = np.arange(len(panel.images))[:, None] < panel.scored
    masks: dict[ImageGroup, np.ndarray] = {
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
