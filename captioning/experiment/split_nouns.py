"""A split's images that have one word of a held-out pair and no such pair. Systems caption them too."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.benchmark.split import Split
from captioning.store.artifacts import read_table, write_table
from captioning.store.layout import SplitFiles


def write_nouns(split: str, images: NDArray[np.int64]) -> None:
    files = SplitFiles(split)
    parts = Split.read(files.split)
    others = np.setdiff1d(images, np.concatenate([parts.train, parts.val, parts.test]))
    write_table(files.nouns, pa.table({"image": pa.array(others, pa.int64())}), "nouns", {})


def read_nouns(split: str, part: str) -> NDArray[np.int64]:
    """Validation has none: all such images on its side are training images."""
    images: NDArray[np.int64] = read_table(SplitFiles(split).nouns, "nouns")[0]["image"].to_numpy()
    return images if part == "test" else images[:0]
