"""The words of every caption, and the entities that the parser found in them, as flat arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.batches.vocabulary import Tokenizer
from captioning.store.artifacts import read_table


@dataclass(frozen=True)
class Ragged:
    """Lists of different lengths in one flat array: row r is `values[offsets[r]:offsets[r + 1]]`."""

    values: NDArray[Any]
    offsets: NDArray[np.integer]

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> Self:
        lists = pa.array([list(row) for row in rows], pa.list_(pa.int64()))
        return cls(lists.values.to_numpy(), lists.offsets.to_numpy())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: NDArray[np.integer]) -> "Ragged":
        starts, lengths = self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Ragged(self.values[places], offsets)

    @property
    def lengths(self) -> NDArray[np.integer]:
        return np.diff(self.offsets)

    def padded(self, fill: int) -> NDArray[Any]:
        real = np.arange(self.lengths.max(initial=1)) < self.lengths[:, None]
        matrix = np.full(real.shape, fill, self.values.dtype)
        matrix[real] = self.values
        return matrix


@dataclass(frozen=True)
class Corpus:
    images: NDArray[np.int64]  # each caption's image, in ascending order
    words: Ragged  # indices into `spellings`
    spellings: list[str]
    is_entity: Ragged  # for each word: is it an object, an attribute or a predicate?
    entities: Ragged  # each caption's set of entity words, as indices into `lemmas`
    lemmas: list[str]

    @classmethod
    def read(cls, path: Path) -> Self:
        table, _ = read_table(path, "words")
        flags = table["is_entity"].combine_chunks()
        return cls(
            table["image"].to_numpy(),
            *_numbered(table["words"].combine_chunks()),
            Ragged(flags.values.to_numpy(zero_copy_only=False), flags.offsets.to_numpy()),
            *_numbered(table["entities"].combine_chunks()),
        )

    def captions_of(self, images: NDArray[np.integer]) -> Ragged:
        """Return the row numbers of each image's captions."""
        every = np.searchsorted(self.images, np.arange(images.max(initial=0) + 2))
        return Ragged(np.arange(len(self.images)), every).take(images)

    def spelled(self, rows: Iterable[int]) -> Iterator[list[str]]:
        """Yield the captions in `rows` as lists of strings."""
        return ([self.spellings[word] for word in self.words[row].tolist()] for row in rows)

    def encoded(self, tokenizer: Tokenizer) -> Ragged:
        """Return every caption as the tokenizer's ids."""
        each = Ragged.of(tokenizer.encode([word]) for word in self.spellings)
        # With one token per word, this path needs a third of the memory.
        if (each.lengths == 1).all():
            return Ragged(each.values[self.words.values], self.words.offsets)
        tokens = each.take(self.words.values)
        return Ragged(tokens.values, tokens.offsets[self.words.offsets])


def _numbered(lists: pa.ListArray) -> tuple[Ragged, list[str]]:
    coded = lists.values.dictionary_encode()
    return Ragged(coded.indices.to_numpy(), lists.offsets.to_numpy()), coded.dictionary.to_pylist()
