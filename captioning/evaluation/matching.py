"""Which captions say which targets."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from captioning.benchmark.concepts import Pair, Target
from captioning.language.cache import CachedParser
from captioning.language.tokens import pieces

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
        for text in dict.fromkeys(text for text in texts if text not in self._said):
            words = {piece for piece, _ in pieces(text)}
            self._said[text] = ()
            self._nouns[text] = tuple(
                i for i, t in targets if isinstance(t, Pair) and t.noun.may_be_in(words)
            )
            if columns := [i for i, target in targets if target.may_be_in(words)]:
                possible[text] = columns
        for text, parse in self.parser.each(possible):
            self._said[text] = tuple(i for i in possible[text] if self.targets[i].is_in(parse))
