"""Pretrained word vectors: GloVe's text file, or a spaCy model's."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from captioning.base.downloads import cache_folder, download_and_unpack
from captioning.base.errors import CaptioningError, require

GLOVE = "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip"
SPACY = "en_core_web_lg"  # in the md model, "two" and "three" are one vector

type Vectors = dict[str, NDArray[np.float32]]


def fetch_glove(size: int) -> Path:
    folder = cache_folder("glove")
    download_and_unpack(GLOVE, folder, "fetch it by hand, and name its text file in vectors_from")
    return folder / f"glove.6B.{size}d.txt"


def read_glove(path: Path, words: Collection[str], size: int) -> Vectors:
    """Read the vectors of `words` from a GloVe text file, preferring lower-case entries."""
    found: Vectors = {}
    wanted = set(words)
    require(path.is_file(), f"there is no file of word vectors at {path}")
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file, 1):
                typed, *rest = line.split(maxsplit=1) or [""]
                word = typed.lower()
                if word in wanted and (typed == word or word not in found):
                    found[word] = _vector("".join(rest).split(), size, f"{path}, line {number}")
    except UnicodeDecodeError:
        raise CaptioningError(f"{path} is not UTF-8 text: unpack GloVe's archive first") from None
    return found


def _vector(fields: list[str], size: int, place: str) -> NDArray[np.float32]:
    require(len(fields) == size, f"{place} has {len(fields)} numbers; network.embedding is {size}")
    try:
        vector = np.array(fields, np.float32)
    except ValueError as error:
        raise CaptioningError(f"{place}: {error}") from None
    require(np.isfinite(vector).all(), f"{place}: a number is not finite")
    return vector


def spacy_vectors(model: str, words: Collection[str], size: int) -> Vectors:
    import spacy

    try:
        vocab = spacy.load(model).vocab
    except OSError:
        raise CaptioningError(
            f"the word vectors come from spaCy's model {model}, which is not installed"
        ) from None
    width = vocab.vectors_length
    require(width == size, f"{model} has vectors of {width} numbers; network.embedding is {size}")
    return {word: vocab.get_vector(word) for word in words if vocab.has_vector(word)}


def word_vectors(backend: str, source: str | None, words: Collection[str], size: int) -> Vectors:
    if backend == "spacy":
        found = spacy_vectors(source or SPACY, words, size)
    else:
        found = read_glove(Path(source) if source else fetch_glove(size), words, size)
    require(found, f"{source or backend} has a vector for none of the vocabulary's words")
    return found
