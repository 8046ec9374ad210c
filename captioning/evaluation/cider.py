"""Vectorised CIDEr-D (Vedantam et al. 2015) on word ids, for scores and for training rewards.

The scores equal pycocoevalcap's. Each n-gram is represented by a 64-bit hash.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from captioning.batches.corpus import Ragged
from captioning.batches.lengths import description_length

ORDERS = 4
SIGMA = 6.0
COUNTED = 2048  # images at a time, which bounds the memory
_ODD = np.uint64(0x9E3779B97F4A7C15)

type Ints = NDArray[np.integer]
type Floats = NDArray[np.float64]


def ngrams(captions: Ragged) -> tuple[NDArray[np.uint64], Ints, Ints]:
    """The hash, the caption and the order (from 0) of every n-gram."""
    owner = np.repeat(np.arange(len(captions)), captions.lengths)
    words = captions.values.astype(np.uint64) + np.uint64(1)
    running = np.zeros_like(words)
    hashes, owners = [], []
    for order in range(ORDERS):
        count = max(len(words) - order, 0)
        running = (running[:count] + words[order:]) * _ODD
        running ^= running >> np.uint64(32)
        inside = owner[:count] == owner[order:]
        hashes.append(running[inside])
        owners.append(owner[:count][inside])
    orders = np.repeat(np.arange(ORDERS), [len(part) for part in hashes])
    return np.concatenate(hashes), np.concatenate(owners), orders


def with_end(captions: Ragged, end: int) -> Ragged:
    """Append the end token. A reward needs it on both sides, or "a dog with a" would cost nothing."""
    values = np.insert(captions.values, captions.offsets[1:], end)
    return Ragged(values, captions.offsets + np.arange(len(captions) + 1))


def length_tolerance(lengths: Ints, max_words: int) -> float:
    """Choose the length penalty's sigma for validation and rewards. Reported scores use SIGMA.

    SIGMA is about half the length of a short caption. With it, a good description of 100 words
    scores almost 0 against a reference of 80, so the reward would measure little but length.
    """
    return description_length(lengths, max_words) / 2 or SIGMA


def _by_image(references: Ragged, counts: Ints) -> Ragged:
    """Return the rows of each image's references."""
    return Ragged(np.arange(len(references)), np.concatenate([[0], np.cumsum(counts)]))


class Idf(NamedTuple):
    """The inverse document frequency of each n-gram, where a document is an image's references."""

    grams: NDArray[np.uint64]  # sorted hashes
    weights: Floats
    unseen: float  # the weight of any other n-gram

    @classmethod
    def counted(cls, references: Ragged, counts: Ints) -> Self:
        """`references` is sorted by image, with `counts[i]` for image i."""
        by_image = _by_image(references, counts)

        def once_for_each(images: Ints) -> NDArray[np.uint64]:
            rows = by_image.take(images)
            hashes, caption, _ = ngrams(references.take(rows.values))
            image = np.repeat(np.arange(len(images)), rows.lengths)[caption]
            grams, gram = np.unique(hashes, return_inverse=True)
            present, _ = np.unique(gram * len(images) + image, return_counts=True)
            return grams[present // len(images)]  # type: ignore[no-any-return]

        parts = np.split(np.arange(len(counts)), range(COUNTED, len(counts), COUNTED))
        every = np.concatenate([*map(once_for_each, parts)])
        (grams, frequency), unseen = np.unique(every, return_counts=True), np.log(len(counts))
        # An n-gram that occurs in one image has the same weight as an unseen one, so it is not
        # stored.
        kept = frequency > 1
        kept[-1] = True
        return cls(grams[kept], unseen - np.log(frequency[kept]), float(unseen))

    def of(self, grams: NDArray[np.uint64]) -> Floats:
        place = np.searchsorted(self.grams, grams).clip(max=len(self.grams) - 1)
        return np.where(self.grams[place] == grams, self.weights[place], self.unseen)


class Matches(NamedTuple):
    """One entry for each n-gram that a candidate shares with a reference of its image."""

    candidate: Ints
    reference: Ints
    # Summed over a candidate's entries for one reference, and times 10 / ORDERS, this is CIDEr-D.
    overlap: Floats


def match(candidates: Ragged, references: Ragged, owner: Ints, idf: Idf, sigma: float) -> Matches:
    """`owner` has the image of each candidate, and then of each reference in ascending order."""
    count = len(candidates)
    both = Ragged(
        np.concatenate([candidates.values, references.values]),
        np.concatenate([candidates.offsets, references.offsets[1:] + candidates.offsets[-1]]),
    )

    # One entry for each n-gram of each caption, sorted by n-gram, then by caption.
    hashes, caption, order = ngrams(both)
    grams, gram = np.unique(hashes, return_inverse=True)
    orders = np.empty(len(grams), np.int64)
    orders[gram] = order
    entries, repeats = np.unique(gram * len(both) + caption, return_counts=True)
    gram, caption = np.divmod(entries, len(both))
    weight, vector = repeats * idf.of(grams)[gram], caption * ORDERS + orders[gram]
    norm = np.sqrt(np.bincount(vector, weight**2))[vector]
    norm[norm == 0] = 1

    # Join each candidate's entries to those of its image's references.
    key = gram * (owner.max() + 1) + owner[caption]
    ours, theirs = np.flatnonzero(caption < count), np.flatnonzero(caption >= count)
    low = np.searchsorted(key[theirs], key[ours])
    matches = np.searchsorted(key[theirs], key[ours], "right") - low
    ours = np.repeat(ours, matches)
    theirs = theirs[np.repeat(low - np.cumsum(matches) + matches, matches) + np.arange(len(ours))]

    bigrams = np.maximum(both.lengths - 1, 0)  # the original's measure of length
    gap = bigrams[caption[ours]] - bigrams[caption[theirs]]
    overlap = np.minimum(weight[ours], weight[theirs]) * weight[theirs]
    overlap *= np.exp(-(gap**2) / (2 * sigma**2)) / (norm[ours] * norm[theirs])
    return Matches(caption[ours], caption[theirs] - count, overlap)


def similarities(captions: Ragged, idf: Idf, sigma: float) -> Floats:
    """Return the CIDEr-D [candidate, reference] of each caption against each, taken one at a time."""
    count = len(captions)
    found = match(captions, captions, np.zeros(2 * count, np.int64), idf, sigma)
    sums = np.bincount(found.candidate * count + found.reference, found.overlap, count**2)
    return sums.reshape(count, count) * 10 / ORDERS


class Cider:
    def __init__(self, references: Ragged, counts: Ints, sigma: float = SIGMA) -> None:
        """`references` is sorted by image, with `counts[i]` for image i. It gives the IDF weights."""
        self.references, self.sigma = references, sigma
        self.rows, self.idf = _by_image(references, counts), Idf.counted(references, counts)

    def __call__(self, candidates: Ragged, images: Ints) -> Floats:
        """The score of each candidate against the references of its image."""
        used, image = np.unique(images, return_inverse=True)
        rows = self.rows.take(used)
        owner = np.concatenate([image, np.repeat(np.arange(len(used)), rows.lengths)])
        found = match(candidates, self.references.take(rows.values), owner, self.idf, self.sigma)
        sums = np.bincount(found.candidate, found.overlap, len(candidates))
        scores: Floats = sums * 10 / ORDERS / rows.lengths[image]
        return scores
