"""What was said of each image, which captions say a held-out pair, and with which words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import Literal

from captioning.benchmark.concepts import Pair, Target, bound_to
from captioning.benchmark.matching import Matcher
from captioning.language.cache import CachedParser
from captioning.language.tokens import pieces, words
from captioning.language.tree import Parse

type Spans = list[tuple[int, int]]  # of characters
type Outcome = Literal["hit", "miss", "false alarm"]
type Marks = dict[str, dict[str, Spans]]  # by text, then by target

OUTCOMES: tuple[Outcome, ...] = ("hit", "miss", "false alarm")


def _matched(target: Target, parse: Parse) -> set[int]:
    if not isinstance(target, Pair):
        return {token.word for token in parse if target.names(token)}
    return {
        parse[index].word
        for noun, token in enumerate(parse)
        if target.noun.names(token)
        for other in bound_to(parse, {noun}, target.other.pos)
        if target.other.names(parse[other])
        for index in (noun, other)
    }


def _spans(text: str, wanted: set[int]) -> Spans:
    """Where those of `words(text)` stand in the text as it was written."""
    found, start = [], 0
    for place, word in enumerate(words(text)):
        pattern = re.compile(re.escape(word).replace("'", "['\u2019]"), re.IGNORECASE)
        if match := pattern.search(text, start):
            found += [match.span()] * (place in wanted)
            start = match.end()
    return found


def _named(target: Target, text: str) -> set[int]:
    """Prose may bind two words from afar, so each mention of either is marked."""
    concepts = (target.noun, target.other) if isinstance(target, Pair) else (target,)
    return {at for piece, at in pieces(text) if any(c.may_be_in({piece}) for c in concepts)}


def find_marks(
    texts: Iterable[str], targets: Sequence[Target], parser: CachedParser, prose: bool
) -> Marks:
    """For each text that says some target, as the scores count it: the words that do, by target."""
    distinct = list(dict.fromkeys(texts))
    said = Matcher(targets, parser, "prose" if prose else "benchmark")(
        [[text] for text in distinct]
    )
    found = {text: row for text, row in zip(distinct, said, strict=True) if row.any()}
    parses = parser(found) if found and not prose else {}
    return {
        text: {
            t.name: _spans(text, _named(t, text) if prose else _matched(t, parses[text]))
            for t in compress(targets, row)
        }
        for text, row in found.items()
    }


def drawn(images: Iterable[str]) -> list[str]:
    """In an order that nobody chose, and that other images or systems do not change."""
    return sorted(images, key=lambda image: sha256(image.encode()).digest())


@dataclass(frozen=True)
class Said:
    name: str
    captions: Mapping[str, Sequence[str]]  # by image, best first
    prototypes: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)  # image, text
    competes: bool = True
    prose: bool = False  # how it is matched


@dataclass(frozen=True)
class Cases:
    title: str
    targets: Sequence[Target]
    references: Mapping[str, Sequence[str]]
    systems: Mapping[str, Said]  # the first two are shown first
    marks: Sequence[Marks]  # by the benchmark's rule, then as prose
    pictures: Mapping[str, Path]

    def marks_of(self, system: str | None) -> Marks:
        """None is the references."""
        return self.marks[system is not None and self.systems[system].prose]

    def says(self, texts: Iterable[str], target: str, system: str | None = None) -> bool:
        marks = self.marks_of(system)
        return any(target in marks.get(text, ()) for text in texts)

    def outcome(self, system: str, image: str, target: str) -> Outcome | None:
        """Of the system's first caption."""
        if image not in (captions := self.systems[system].captions):
            return None
        said = self.says(captions[image][:1], target, system)
        if self.says(self.references[image], target):
            return "hit" if said else "miss"
        return "false alarm" if said else None

    def having(self, system: str, target: str, outcome: Outcome) -> list[str]:
        return drawn(i for i in self.references if self.outcome(system, i, target) == outcome)


def gather_cases(
    title: str,
    targets: Sequence[Target],
    references: Mapping[str, Sequence[str]],
    systems: Mapping[str, Said],
    parser: CachedParser,
    pictures: Mapping[str, Path],
) -> Cases:
    def marks(prose: bool) -> Marks:
        lists = [said.captions for said in systems.values() if said.prose == prose]
        lists += [] if prose else [references]
        texts = (text for each in lists for image in references for text in each.get(image, ()))
        return find_marks(texts, targets, parser, prose)

    return Cases(title, targets, references, systems, [marks(False), marks(True)], pictures)
