"""A data set as the pipeline stores it: tables of images, of captions, and of the given split."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tqdm import tqdm

from captioning.base.files import digest, file_digest
from captioning.store.artifacts import read_table, write_table

PARTS = ("train", "val", "test")


@dataclass(frozen=True)
class Example:
    id: str
    file: str  # relative to the data set's folder
    captions: Sequence[str]
    part: str | None  # in the standard split; None for an image that is in no list
    source: str  # "train" or "test" (COCO's val2014): the pool from which held-out splits draw
    original: str | None = None  # the file that stands for all copies of its picture, if known


@dataclass(frozen=True)
class Images:
    """The table of images. Other code refers to an image by its row number in this table."""

    ids: list[str]
    files: list[str]
    digests: list[str]

    def paths(self, root: Path) -> list[Path]:
        return [root / file for file in self.files]


@dataclass(frozen=True)
class Captions:
    """The table of captions, sorted by image. Other code refers to a caption by its row number."""

    images: NDArray[np.int64]
    texts: list[str]

    def rows(self, image: int) -> range:
        return range(*np.searchsorted(self.images, [image, image + 1]).tolist())

    def of(self, image: int) -> list[str]:
        return [self.texts[row] for row in self.rows(image)]

    def rows_of(self, images: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.flatnonzero(np.isin(self.images, images))


def picture_numbers(examples: Sequence[Example]) -> NDArray[np.int64]:
    """For each image, a number that only the copies of its picture share."""
    keys = [example.original or row for row, example in enumerate(examples)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys], np.int64)


def in_stored_order(examples: Iterable[Example]) -> list[Example]:
    """Sort the images as the rows of a stored data set are sorted."""
    return sorted(examples, key=lambda example: example.file)


def write_dataset(
    folder: Path, root: Path | None, examples: Sequence[Example], made_by: Mapping[str, Any]
) -> None:
    """Write three separate tables, so that editing a caption does not rerun feature extraction.

    If `root` is None there are no pictures, and each image's digest is computed from its id.
    """
    examples = in_stored_order(examples)
    if root is None:
        digests = [digest(example.id) for example in examples]
    else:
        with ThreadPoolExecutor() as pool:
            found = pool.map(file_digest, (root / example.file for example in examples))
            digests = list(tqdm(found, "digests", len(examples), unit="image", delay=2))
    images = {
        "id": [example.id for example in examples],
        "file": [example.file for example in examples],
        "digest": digests,
    }
    captions = {
        "image": [row for row, example in enumerate(examples) for _ in example.captions],
        "text": [text for example in examples for text in example.captions],
    }
    lists = {
        "part": pa.array([example.part for example in examples], pa.string()),
        "source": [example.source for example in examples],
        "picture": picture_numbers(examples),
    }
    name = {"dataset": made_by["dataset"]}
    write_table(folder / "images.parquet", pa.table(images), "images", name)
    write_table(folder / "captions.parquet", pa.table(captions), "captions", name)
    write_table(folder / "lists.parquet", pa.table(lists), "lists", made_by)


def read_images(folder: Path) -> Images:
    table, _ = read_table(folder / "images.parquet", "images")
    return Images(*(table[name].to_pylist() for name in ("id", "file", "digest")))


def read_captions(folder: Path) -> Captions:
    table, _ = read_table(folder / "captions.parquet", "captions")
    return Captions(table["image"].to_numpy(), table["text"].to_pylist())


def read_lists(folder: Path) -> tuple[NDArray[np.str_], NDArray[np.str_]]:
    """Each image's part in the standard split ("" for none), and its `Example.source`."""
    table, _ = read_table(folder / "lists.parquet", "lists")
    return np.array(table["part"].fill_null("").to_pylist()), np.array(table["source"].to_pylist())


def read_picture_numbers(folder: Path) -> NDArray[np.int64]:
    table, _ = read_table(folder / "lists.parquet", "lists")
    # Older tables lack this column. For them, only byte-identical files count as copies.
    known = "picture" in table.column_names
    keys = table["picture"].to_numpy() if known else read_images(folder).digests
    return np.unique(keys, return_inverse=True)[1]
