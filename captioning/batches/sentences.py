"""Add full stops to captions that have several sentences. Other captions have no punctuation."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from captioning.batches.corpus import Corpus, Ragged
from captioning.store.artifacts import read_table

STOP = "."
MARKS = (".", "!", "?")


def sentence_ends(parses: Path, corpus: Corpus) -> NDArray[np.bool_]:
    """Return, for each word of the corpus, whether it is the last word of a sentence."""
    trees, _ = read_table(parses / "trees.parquet", "trees")
    tokens, offsets = trees["word"].combine_chunks(), corpus.words.offsets
    start = offsets[pc.list_parent_indices(tokens).to_numpy()]
    place = tokens.flatten().to_numpy()
    latest_word = np.maximum.accumulate(np.where(place < 0, -1, start + place))
    is_mark = pc.is_in(pc.list_flatten(trees["text"]), pa.array(MARKS)).to_numpy()
    ends = np.zeros(len(corpus.words.values), bool)
    ends[latest_word[is_mark & (latest_word >= 0)]] = True
    ends[offsets[1:][corpus.words.lengths > 0] - 1] = True
    return ends


def with_stops(corpus: Corpus, ends: NDArray[np.bool_]) -> Corpus:
    """Return the corpus with a full stop, as a word of its own, after each sentence."""
    after = np.flatnonzero(ends) + 1
    offsets = corpus.words.offsets + np.searchsorted(after, corpus.words.offsets, "right")
    return replace(
        corpus,
        words=Ragged(np.insert(corpus.words.values, after, len(corpus.spellings)), offsets),
        spellings=[*corpus.spellings, STOP],
        is_entity=Ragged(np.insert(corpus.is_entity.values, after, False), offsets),
    )


def as_learned(parses: Path, corpus: Corpus, rows: NDArray[np.integer]) -> Corpus:
    """Return the corpus, with full stops added if most training `rows` have several sentences."""
    ends = sentence_ends(parses, corpus)
    sentences = np.diff(np.r_[0, np.cumsum(ends)][corpus.words.offsets])
    return with_stops(corpus, ends) if np.median(sentences[rows]) > 1 else corpus


def join_words(words: Iterable[str]) -> str:
    return "".join(word if word == STOP else f" {word}" for word in words).lstrip()


def split_words(caption: str) -> list[str]:
    """The inverse of `join_words`. A number such as 2.5 stays whole."""
    return f"{caption} ".replace(f"{STOP} ", f" {STOP} ").split()
