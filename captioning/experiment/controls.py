"""A split's images that have one word of a held-out pair and no such pair. Systems caption them too."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.benchmark.split import Split
from captioning.store.artifacts import read_table, write_table
from captioning.store.layout import SplitFiles


def write_controls(files: SplitFiles, images: NDArray[np.int64]) -> None:
    write_table(files.nouns, pa.table({"image": pa.array(images, pa.int64())}), "nouns", {})


def read_controls(files: SplitFiles, split: Split, part: str) -> NDArray[np.int64]:
    """Validation has none: all such images on its side are training images."""
    if split.made_by["kind"] != "common" or part != "test":
        return np.zeros(0, np.int64)
    images: NDArray[np.int64] = read_table(files.nouns, "nouns")[0]["image"].to_numpy()
    return images
