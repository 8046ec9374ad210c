"""The `Tokenizer` interface, and `Vocabulary`, the default tokenizer with one id per word."""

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
    """Converts between a caption's lower-case words and a model's token ids.

    The ids 0, 1 and 2 must be the start, end and unknown tokens.
    """

    def __len__(self) -> int: ...

    def encode(self, words: Iterable[str]) -> list[int]:
        """Return one or more ids for each word. A word's ids must not depend on its neighbours."""

    def decode(self, ids: Iterable[int]) -> list[str]: ...


@dataclass(frozen=True)
class VocabularyConfig:
    min_count: int = 6

    def __post_init__(self) -> None:
        at_least(1, self, "min_count")


class Vocabulary:
    """The words of a split's training captions. Models without their own tokenizer use this."""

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
