"""What the search `mbr` knows of a split's training captions: their n-grams, and each word's tag."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from captioning.batches.corpus import Ragged
from captioning.batches.lengths import decoding_limit
from captioning.benchmark.prose.pairs import CaptionPairs, find_pairs
from captioning.benchmark.prose.sentences import sentences
from captioning.benchmark.prose.word_classes import FUNCTION_WORDS
from captioning.evaluation.cider import (
    SIGMA,
    Floats,
    Idf,
    Ints,
    length_tolerance,
    ngrams,
    similarities,
    with_end,
)
from captioning.language import lexicon
from captioning.language.tokens import pieces, words
from captioning.language.tree import ROOT, Parse, Token
from captioning.store.weights import read_weights, write_weights

type Hashes = NDArray[np.uint64]

UNSEEN_TAG = "NOUN", ""  # `find_pairs` corrects it from its dictionary and the neighbouring words
LEAST_PATTERNS = 2  # a trigram's pattern that occurs once may be a writer's slip
FUNCTION_WEIGHT = 0.1  # of a function word, against 1 for other n-grams, if nothing was counted


@cache
def _word_class(word: str) -> str:
    """Merge the words that a composer may exchange, so that "a black dog" is no novel trigram."""
    if word in lexicon.COLOURS or word in lexicon.SIZES:
        return "<adjective>"
    if (lemma := lexicon.lemma(word, "NOUN", word)) in lexicon.ANIMATE:
        return "<creature>" if lemma == word != "people" else "<creatures>"
    return word


def _numbered(captions: Iterable[Sequence[str]], spell: Callable[[str], str] = str) -> Ragged:
    """Turn each word into its checksum, so that no vocabulary is needed, and mark each caption's end."""
    ids = Ragged.of([zlib.crc32(spell(word).encode()) for word in own] for own in captions)
    return with_end(ids, 0)


def _patterns(captions: Iterable[Sequence[str]]) -> tuple[Hashes, Ints]:
    """Return the hash and the caption of every trigram of word classes."""
    hashes, caption, order = ngrams(_numbered(captions, _word_class))
    return hashes[order == 2], caption[order == 2]


@dataclass(frozen=True)
class Frequencies:
    idf: Idf
    sigma: float  # of CIDEr's length penalty
    patterns: Hashes  # the sorted trigrams of word classes
    tags: dict[str, tuple[str, str]]  # each word's usual part of speech and dependency label

    @classmethod
    def count(cls, captions: Sequence[Sequence[str]], each: Ints, parses: Iterable[Parse]) -> Self:
        """`captions` are lists of words, sorted by image, with `each[i]` captions for image i."""
        tags = defaultdict[str, Counter[tuple[str, str]]](Counter)
        for token in (token for parse in parses for token in parse):
            # `find_pairs` asks of a label only whether the word modifies a noun.
            tags[token.text][token.pos, "amod" * (token.dep in ("amod", "compound"))] += 1
        patterns, times = np.unique(_patterns(captions)[0], return_counts=True)
        lengths = np.array(list(map(len, captions)))
        return cls(
            Idf.counted(_numbered(captions), each),
            length_tolerance(lengths, decoding_limit(lengths)),
            patterns[times >= LEAST_PATTERNS],
            {word: tags[word].most_common(1)[0][0] for word in sorted(tags)},
        )

    @classmethod
    def assumed(cls) -> Self:
        """For a model whose training captions are unknown: no trigram counts as novel."""
        hashes, _, order = ngrams(_numbered([word] for word in FUNCTION_WORDS))
        grams = np.unique(hashes[order == 0])
        return cls(Idf(grams, np.full(len(grams), FUNCTION_WEIGHT), 1), SIGMA, grams[:0], {})

    def similarities(self, texts: Iterable[str]) -> Floats:
        """Return the CIDEr-D [candidate, reference] of each text against each."""
        return similarities(_numbered(map(words, texts)), self.idf, self.sigma)

    def novelty(self, texts: Sequence[str]) -> Ints:
        """Count each text's trigrams whose pattern the training captions lack."""
        if not len(self.patterns):
            return np.zeros(len(texts), np.int64)
        hashes, text = _patterns(map(words, texts))
        nearest = self.patterns.take(self.patterns.searchsorted(hashes), mode="clip")
        return np.bincount(text[nearest != hashes], minlength=len(texts))

    def pairs_in(self, text: str) -> CaptionPairs:
        """Find a caption's pairs without a parser, from each word's usual tag."""

        def token(piece: str, word: int) -> Token:
            pos, dep = self.tags.get(piece, UNSEEN_TAG)
            return Token(piece, piece, pos, ROOT, dep, word)

        return find_pairs([token(*each) for each in pieces(part)] for part in sentences(text))

    def write(self, path: Path) -> None:
        arrays = {"grams": self.idf.grams, "weights": self.idf.weights, "patterns": self.patterns}
        header = {"unseen": self.idf.unseen, "sigma": self.sigma, "tags": self.tags}
        write_weights(path, {k: torch.from_numpy(v) for k, v in arrays.items()}, "counts", header)

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors, header = read_weights(path, "counts")
        return cls(
            Idf(tensors["grams"].numpy(), tensors["weights"].numpy(), header["unseen"]),
            header["sigma"],
            tensors["patterns"].numpy(),
            {word: (pos, dep) for word, (pos, dep) in header["tags"].items()},
        )
