"""Copies of one picture, even if saved at another size or quality."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from captioning.datasets.folders import Loaded
from captioning.datasets.thumbnails import Thumbnails

BLOCK = 512
SKETCH = 24  # principal components, in which pairs are compared first
SAMPLE = 4096  # pictures that those are taken from
ROUNDING = 1e-4


def find_copies(thumbnails: Thumbnails, similarity: float) -> list[int]:
    """For each picture, the first of its group of copies.

    Copies have equal thumbnails, or ones that correlate above `similarity`.
    """
    count, seen = len(thumbnails), dict[bytes, int]()
    group = np.array([seen.setdefault(t.tobytes(), row) for row, t in enumerate(thumbnails)], int)
    if similarity < 1 and count:
        # Each colour is centred apart, or all pictures of one hue would correlate.
        pixels = thumbnails.astype(np.float32)
        vectors = (pixels - pixels.mean((1, 2), keepdims=True)).reshape(count, -1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
        # With the length of all other components as one more, a sketch can only overstate a cosine.
        sample = vectors[:: -(-count // SAMPLE)]
        main = vectors @ np.linalg.eigh(sample.T @ sample).eigenvectors[:, -SKETCH:]
        rest = np.square(vectors).sum(1) - np.square(main).sum(1)
        sketch = np.c_[main, np.sqrt(rest.clip(min=0))]
        for start in tqdm(range(0, count, BLOCK), "copies", delay=2):
            bounds = sketch[start : start + BLOCK] @ sketch[start:].T
            np.fill_diagonal(bounds, -1)
            for row in np.flatnonzero(bounds.max(1) > similarity - ROUNDING):
                near = start + np.flatnonzero(bounds[row] > similarity - ROUNDING)
                close = near[vectors[near] @ vectors[start + row] > similarity]
                joined = np.unique(group[[start + row, *close]])
                if len(joined) > 1:
                    group[np.isin(group, joined)] = joined[0]
    firsts: list[int] = group.tolist()
    return firsts


def mark_copies(loaded: Loaded, thumbnails: Thumbnails, similarity: float) -> None:
    examples, firsts = loaded.examples, find_copies(thumbnails, similarity)
    loaded.examples = [
        replace(example, original=examples[first].file)
        for example, first in zip(examples, firsts, strict=True)
    ]
