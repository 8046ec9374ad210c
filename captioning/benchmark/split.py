"""A stored split: its training, validation and test images, and a record of what was held out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.datasets.dataset import PARTS
from captioning.store.artifacts import read_table, write_table


@dataclass(frozen=True)
class Split:
    train: NDArray[np.int64]
    val: NDArray[np.int64]
    test: NDArray[np.int64]
    made_by: dict[str, Any]

    def part(self, name: str) -> NDArray[np.int64]:
        images: NDArray[np.int64] = getattr(self, name)
        return images

    def write(self, path: Path) -> None:
        parts = [self.part(name) for name in PARTS]
        names = np.repeat(PARTS, [len(part) for part in parts])
        write_table(
            path, pa.table({"image": np.concatenate(parts), "part": names}), "split", self.made_by
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        table, made_by = read_table(path, "split")
        images, names = table["image"].to_numpy(), table["part"].to_numpy()
        train, val, test = (images[names == name] for name in PARTS)
        return cls(train, val, test, made_by)


def with_pairs(
    split: Split, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Draw training and validation images for the control in which the pairs are not held out.

    The training set keeps its size, and the pairs are as frequent in it as in the data set's
    original training images. Of the held-out images, only the split's validation images may be
    trained on. They are repeated to make up for the held-out images that were moved to the test
    set.
    """
    size = len(split.train)
    train, val = np.split(rng.permutation(np.union1d(split.train, split.val)), [size])
    held = np.isin(train, split.val)
    if (tested := split.made_by.get("tested_from_pool", 0)) and held.any():
        every = len(split.val) + tested
        wanted = max(round(size * every / (size + every)), int(held.sum()))
        train = np.r_[np.resize(train[held], wanted), train[~held][: size - wanted]]
    return train, val
