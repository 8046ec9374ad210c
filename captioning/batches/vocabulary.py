"""Words and their ids: what every tokenizer offers, and the split's own list of words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import pyarrow as pa

from captioning.base.errors import at_least, require
from captioning.store.artifacts import read_table, write_table

START, END, UNKNOWN = 0, 1, 2
SPECIAL = ("<start>", "<end>", "<unknown>")


class Tokenizer(Protocol):
    """Between a caption's lower-case words and a model's ids, of which 0 to 2 are those above."""

    def __len__(self) -> int: ...

    def encode(self, words: Iterable[str]) -> list[int]:
        """One or more ids for each word, which do not depend on the words around it."""

    def decode(self, ids: Iterable[int]) -> list[str]: ...


@dataclass(frozen=True)
class VocabularyConfig:
    min_count: int = 6

    def __post_init__(self) -> None:
        at_least(1, self, "min_count")


class Vocabulary:
    """The tokenizer of a model that brings none."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(words)}

    @classmethod
    def build(cls, captions: Iterable[Sequence[str]], config: VocabularyConfig) -> Self:
        counts = Counter(word for caption in captions for word in caption)
        kept = sorted(word for word, count in counts.items() if count >= config.min_count)
        require(kept, f"no word occurs {config.min_count} times: lower vocabulary.min_count")
        return cls([*SPECIAL, *kept])

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(read_table(path, "vocabulary")[0]["word"].to_pylist())

    def write(self, path: Path) -> None:
        write_table(path, pa.table({"word": self.words}), "vocabulary", {})

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[index] for index in ids]
