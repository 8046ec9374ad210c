"""Copies of one picture, even if saved at another size or quality."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from captioning.base.errors import CaptioningError, require, some
from captioning.base.images import load_image
from captioning.datasets.dataset import Example

SIDE = 12
BLOCK = 512


def _thumbnail(path: Path) -> NDArray[np.uint8] | CaptioningError:
    try:
        picture = load_image(path, at_least=8 * SIDE)
    except CaptioningError as error:
        return error
    return np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def find_copies(paths: Sequence[Path], similarity: float) -> list[int]:
    """For each picture, the first of its group of copies. All broken files are named at once.

    Copies have equal thumbnails, or ones that correlate above `similarity`.
    """
    with ThreadPoolExecutor() as pool:
        loading = pool.map(_thumbnail, paths)
        found = list(tqdm(loading, "pictures", len(paths), unit="image", delay=2))
    faults = [f"\n  {fault}" for fault in found if isinstance(fault, CaptioningError)]
    require(
        not faults,
        "mend or remove these pictures, or set prepare.skip_unreadable to true to leave them out:"
        f"{some(faults, 20)}",
    )
    thumbnails = np.array(found)
    seen: dict[bytes, int] = {}
    group = np.array([seen.setdefault(t.tobytes(), row) for row, t in enumerate(thumbnails)])
    # Each colour is centred apart, or all pictures of one hue would correlate.
    vectors = (thumbnails - thumbnails.mean((1, 2), np.float32, keepdims=True)).reshape(
        len(paths), -1
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    for start in tqdm(range(0, len(paths) if similarity < 1 else 0, BLOCK), "copies", delay=2):
        close = vectors[start : start + BLOCK] @ vectors[start:].T > similarity
        for row in np.flatnonzero(close.sum(1) > 1):
            joined = np.unique(group[start:][close[row]])
            if len(joined) > 1:
                group[np.isin(group, joined)] = joined[0]
    firsts: list[int] = group.tolist()
    return firsts


def mark_copies(examples: Sequence[Example], root: Path, similarity: float) -> list[Example]:
    firsts = find_copies([root / example.file for example in examples], similarity)
    return [replace(e, original=examples[i].file) for e, i in zip(examples, firsts, strict=True)]
