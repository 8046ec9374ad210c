"""Finds copies of a picture, even if saved at another size or quality, or mirrored."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from captioning.datasets.folders import Loaded
from captioning.datasets.thumbnails import Thumbnails, stacked

log = logging.getLogger(__name__)

BLOCK = 512
SKETCH = 24  # pairs of pictures are first compared in this many principal components
SAMPLE = 4096  # pictures from which the components are computed
ROUNDING = 1e-4
UNCHECKED = "copies_not_checked"  # the key of `Loaded.unchecked` in stored and printed records


def find_copies(thumbnails: Thumbnails, similarity: float) -> list[int]:
    """For each picture, the index of the first picture in its group of copies.

    Copies have equal thumbnails, or ones that correlate above `similarity`, mirrored or not.
    """
    count, seen = len(thumbnails), dict[bytes, int]()
    group = np.array([seen.setdefault(t.tobytes(), row) for row, t in enumerate(thumbnails)], int)
    if similarity < 1 and count:
        # Each colour channel is centred separately, or all pictures of one hue would correlate.
        pixels = thumbnails.astype(np.float32)
        pixels -= pixels.mean((1, 2), keepdims=True)
        vectors = pixels.reshape(count, -1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
        mirror = np.arange(vectors.shape[1]).reshape(pixels.shape[1:])[:, ::-1].ravel()
        # A sketch has the main components and the norm of all the others, so the product of two
        # sketches is an upper bound on the pictures' cosine.
        # The components are symmetric, so a picture and its mirror image have the same sketch.
        sample = vectors[:: -(-count // SAMPLE)]
        sample = sample + sample[:, mirror]
        axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -SKETCH:]
        main = vectors @ (axes + axes[mirror]) / 2
        rest = np.square(vectors).sum(1) - np.square(main).sum(1)
        sketch = np.c_[main, np.sqrt(rest.clip(min=0))]
        for start in tqdm(range(0, count, BLOCK), "copies", delay=2):
            bounds = sketch[start : start + BLOCK] @ sketch[start:].T
            np.fill_diagonal(bounds, -1)
            for row in np.flatnonzero(bounds.max(1) > similarity - ROUNDING):
                near = start + np.flatnonzero(bounds[row] > similarity - ROUNDING)
                own = vectors[start + row]
                close = near[(vectors[near] @ np.c_[own, own[mirror]]).max(1) > similarity]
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


def not_checked(unchecked: int, images: int) -> str:
    return (
        f"Copies were not checked for {unchecked:,} of {images:,} images, whose pictures were not "
        "found or cannot be read. A copy of a test picture may be in training. To check them, give "
        "the pictures' folder as --images to `split`, `pairs`, `init` or `run`"
    )


def copies_among(loaded: Loaded, found: Mapping[str, bytes | str], similarity: float) -> list[int]:
    """Like `find_copies`, when `found` has thumbnails for only some of the examples' files.

    An example with no thumbnail forms its own group, and is counted in `loaded.unchecked`.
    """
    thumbnails = (found.get(example.file) for example in loaded.examples)
    pixels = {row: each for row, each in enumerate(thumbnails) if isinstance(each, bytes)}
    rows, groups = list(pixels), list(range(len(loaded.examples)))
    for row, first in zip(rows, find_copies(stacked([*pixels.values()]), similarity), strict=True):
        groups[row] = rows[first]
    loaded.unchecked = len(groups) - len(rows)
    if loaded.unchecked:
        log.warning("%s", not_checked(loaded.unchecked, len(groups)))
    return groups
