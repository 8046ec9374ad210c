"""Which captions say which targets."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from captioning.benchmark.concepts import Pair, Target
from captioning.benchmark.prose.reading import Reading
from captioning.benchmark.prose.sentences import sentences
from captioning.evaluation.progress import progress
from captioning.language.cache import CachedParser
from captioning.language.tokens import pieces

LETTERS = re.compile("[a-z]+")
PROSE_BATCH = 512  # captions whose parses are in memory at a time

type Columns = tuple[int, ...]
type Counts = NDArray[np.int32]


class Matcher:
    """Reads each distinct caption once, and parses only those that have a target's words."""

    def __init__(self, targets: Sequence[Target], parser: CachedParser) -> None:
        self.targets, self.parser = targets, parser
        self._said: dict[str, Columns] = {}
        self._nouns: dict[str, Columns] = {}

    def __call__(self, images: Sequence[Sequence[str]]) -> Counts:
        """[images, targets]: how many of the image's captions say the target."""
        return self._count(images, self._said)

    def nouns(self, images: Sequence[Sequence[str]]) -> Counts:
        """The same for each pair's noun. A rare concept has none."""
        return self._count(images, self._nouns)

    def _count(self, images: Sequence[Sequence[str]], found: dict[str, Columns]) -> Counts:
        counts = np.zeros((len(images), len(self.targets)), np.int32)
        if self.targets:
            self._read(text for captions in images for text in captions)
            for row, captions in zip(counts, images, strict=True):
                for column in (column for text in captions for column in found[text]):
                    row[column] += 1
        return counts

    def _read(self, texts: Iterable[str]) -> None:
        possible, targets = {}, list(enumerate(self.targets))
        new = dict.fromkeys(text for text in texts if text not in self._said)
        needed = {form for _, t in targets for form in (t.noun if isinstance(t, Pair) else t).forms}
        for text in progress(new, "match", "caption"):
            self._said[text] = self._nouns[text] = ()
            if text.isascii() and needed.isdisjoint(LETTERS.findall(text.lower())):
                continue  # most captions, at a fraction of the tokenizer's cost
            words = {piece for piece, _ in pieces(text)}
            self._nouns[text] = tuple(
                i for i, t in targets if isinstance(t, Pair) and t.noun.may_be_in(words)
            )
            if columns := [i for i, target in targets if target.may_be_in(words)]:
                possible[text] = columns
        self._match(possible)

    def _match(self, possible: Mapping[str, Sequence[int]]) -> None:
        for text, parse in self.parser.each(possible):
            self._said[text] = tuple(i for i in possible[text] if self.targets[i].is_in(parse))


class ProseMatcher(Matcher):
    """By what a reader would take from the text, in place of the benchmark's rule."""

    def _match(self, possible: Mapping[str, Sequence[int]]) -> None:
        for texts in batched(progress(possible, "prose", "caption"), PROSE_BATCH):
            parts = {text: sentences(text) for text in texts}
            parses = self.parser(part for own in parts.values() for part in own)
            for text, own in parts.items():
                reading = Reading.of(parses[part] for part in own)
                self._said[text] = tuple(i for i in possible[text] if reading.says(self.targets[i]))
