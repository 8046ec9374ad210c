"""Which captions say which targets, and which merely have their words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.base.progress import progress
from captioning.benchmark import nikolaus
from captioning.benchmark.concepts import Pair, Target
from captioning.benchmark.prose.reading import Reading
from captioning.benchmark.prose.sentences import sentences
from captioning.language.cache import CachedParser
from captioning.language.tokens import pieces
from captioning.language.tree import Parse

LETTERS = re.compile("[a-z]+")
BATCH = 2048  # captions whose parses are in memory at a time

type Rule = Literal["benchmark", "prose"]
type Columns = tuple[int, ...]
type Counts = NDArray[np.int32]
type Captions = Sequence[Sequence[str]]  # for each image


def default_rule(targets: Sequence[Target]) -> Rule:
    """The four published groups keep the benchmark's rule, so that their figures compare."""
    return "benchmark" if nikolaus.group_of(targets) else "prose"


def word_set(text: str) -> set[str]:
    """The words that a word search finds: "black-and-white" has "black"."""
    if text.isascii():  # at a fraction of the tokenizer's cost
        return set(LETTERS.findall(text.lower()))
    return {piece for piece, _ in pieces(text)}


def parse_sentences(
    texts: Iterable[str], parser: CachedParser
) -> Iterator[tuple[str, list[Parse]]]:
    for batch in batched(progress(list(texts), "read", "caption"), BATCH):
        parts = {text: sentences(text) for text in batch}
        parses = parser(part for own in parts.values() for part in own)
        for text, own in parts.items():
            yield text, [parses[part] for part in own]


def readings(texts: Iterable[str], parser: CachedParser) -> Iterator[tuple[str, Reading]]:
    return ((text, Reading.of(parses)) for text, parses in parse_sentences(texts, parser))


class Mentions(NamedTuple):
    """The targets of which a caption has some words, whatever it says with them."""

    nouns: Columns = ()
    modifiers: Columns = ()
    all_words: Columns = ()


class Matcher:
    """Reads each distinct caption once, and parses only those that have a target's words.

    Each method gives [images, targets]: a count of the image's captions.
    """

    def __init__(
        self, targets: Sequence[Target], parser: CachedParser, rule: Rule | None = None
    ) -> None:
        self.targets, self.parser, self.rule = targets, parser, rule or default_rule(targets)
        self._pairs = [(i, target) for i, target in enumerate(targets) if isinstance(target, Pair)]
        concepts = (
            c for t in targets for c in ((t.noun, t.other) if isinstance(t, Pair) else (t,))
        )
        self._forms = {form for concept in concepts for form in concept.forms}
        self._by_words: dict[frozenset[str], Mentions] = {}
        self._mentions: dict[str, Mentions] = {}
        self._said: dict[str, Columns] = {}

    def __call__(self, images: Captions) -> Counts:
        """The captions that say the target."""
        texts = (text for captions in images for text in captions if text not in self._said)
        self._match({text: own for text in texts if (own := self._find(text).all_words)})
        return self._count([self._said.get(text, ()) for text in texts] for texts in images)

    def nouns(self, images: Captions) -> Counts:
        """The captions that have the pair's noun. A rare concept has none."""
        return self._count([self._find(text).nouns for text in texts] for texts in images)

    def modifiers(self, images: Captions) -> Counts:
        """The captions that have the pair's adjective or verb."""
        return self._count([self._find(text).modifiers for text in texts] for texts in images)

    def all_words(self, images: Captions) -> Counts:
        """The captions that have a word of both of the pair's concepts."""
        return self._count([self._find(text).all_words for text in texts] for texts in images)

    def _count(self, images: Iterable[Sequence[Columns]]) -> Counts:
        rows = []
        for captions in images:
            rows.append(row := [0] * len(self.targets))
            for column in (column for columns in captions for column in columns):
                row[column] += 1
        return np.array(rows, np.int32).reshape(len(rows), len(self.targets))

    def _find(self, text: str) -> Mentions:
        if text not in self._mentions:
            words = frozenset(word_set(text) & self._forms)
            if words not in self._by_words:
                self._by_words[words] = Mentions(
                    tuple(i for i, pair in self._pairs if pair.noun.may_be_in(words)),
                    tuple(i for i, pair in self._pairs if pair.other.may_be_in(words)),
                    tuple(i for i, target in enumerate(self.targets) if target.may_be_in(words)),
                )
            self._mentions[text] = self._by_words[words]
        return self._mentions[text]

    def _match(self, possible: Mapping[str, Columns]) -> None:
        if not possible:
            return
        if self.rule == "prose":
            for text, reading in readings(possible, self.parser):
                self._said[text] = tuple(i for i in possible[text] if reading.says(self.targets[i]))
        else:
            for text, parse in self.parser.each(possible):
                self._said[text] = tuple(i for i in possible[text] if self.targets[i].is_in(parse))
