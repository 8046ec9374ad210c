"""Vectorised CIDEr-D (Vedantam et al. 2015) on word ids, for scores and for training rewards.

The scores equal pycocoevalcap's. Each n-gram is represented by a 64-bit hash.
"""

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


class Cider:
    def __init__(self, references: Ragged, counts: Ints, sigma: float = SIGMA) -> None:
        """`references` is sorted by image, with `counts[i]` for image i. It gives the IDF weights."""
        self.references, self.sigma = references, sigma
        self.rows = Ragged(np.arange(len(references)), np.concatenate([[0], np.cumsum(counts)]))
        parts = np.split(np.arange(len(counts)), range(COUNTED, len(counts), COUNTED))
        grams, frequency = np.unique(np.concatenate([*map(self._grams, parts)]), return_counts=True)
        self.unseen = np.log(len(counts))
        # An n-gram that occurs in one image has the same weight as an unseen one, so it is not
        # stored.
        kept = frequency > 1
        kept[-1] = True
        self.grams, self.idf = grams[kept], self.unseen - np.log(frequency[kept])

    def _grams(self, images: Ints) -> NDArray[np.uint64]:
        """Return each n-gram's hash once for every image whose references contain it."""
        rows = self.rows.take(images)
        hashes, caption, _ = ngrams(self.references.take(rows.values))
        image = np.repeat(np.arange(len(images)), rows.lengths)[caption]
        grams, gram = np.unique(hashes, return_inverse=True)
        present, _ = np.unique(gram * len(images) + image, return_counts=True)
        return grams[present // len(images)]  # type: ignore[no-any-return]

    def __call__(self, candidates: Ragged, images: Ints) -> Floats:
        """The score of each candidate against the references of its image."""
        used, image = np.unique(images, return_inverse=True)
        rows = self.rows.take(used)
        references = self.references.take(rows.values)
        count = len(candidates)
        both = Ragged(
            np.concatenate([candidates.values, references.values]),
            np.concatenate([candidates.offsets, references.offsets[1:] + candidates.offsets[-1]]),
        )
        owner = np.concatenate([image, np.repeat(np.arange(len(used)), rows.lengths)])

        # One entry for each n-gram of each caption, sorted by n-gram, then by caption.
        hashes, caption, order = ngrams(both)
        grams, gram = np.unique(hashes, return_inverse=True)
        place = np.searchsorted(self.grams, grams).clip(max=len(self.grams) - 1)
        idf = np.where(self.grams[place] == grams, self.idf[place], self.unseen)
        orders = np.empty(len(grams), np.int64)
        orders[gram] = order
        entries, repeats = np.unique(gram * len(both) + caption, return_counts=True)
        gram, caption = np.divmod(entries, len(both))
        weight, vector = repeats * idf[gram], caption * ORDERS + orders[gram]
        norm = np.sqrt(np.bincount(vector, weight**2))[vector]
        norm[norm == 0] = 1

        # Join each candidate's entries to those of its image's references.
        key = gram * len(used) + owner[caption]
        ours, theirs = np.flatnonzero(caption < count), np.flatnonzero(caption >= count)
        low = np.searchsorted(key[theirs], key[ours])
        matches = np.searchsorted(key[theirs], key[ours], "right") - low
        ours = np.repeat(ours, matches)
        theirs = theirs[
            np.repeat(low - np.cumsum(matches) + matches, matches) + np.arange(len(ours))
        ]

        bigrams = np.maximum(both.lengths - 1, 0)  # the original's measure of length
        gap = bigrams[caption[ours]] - bigrams[caption[theirs]]
        overlap = np.minimum(weight[ours], weight[theirs]) * weight[theirs]
        overlap *= np.exp(-(gap**2) / (2 * self.sigma**2)) / (norm[ours] * norm[theirs])
        scores: Floats = (
            np.bincount(caption[ours], overlap, count) * 10 / ORDERS / rows.lengths[image]
        )
        return scores
