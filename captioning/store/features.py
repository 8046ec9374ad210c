"""The region store: fp16 features in sharded, memory-mapped Arrow files, with one row per image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.base.files import atomic
from captioning.store.artifacts import make_header, reading, schema_header

WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)
# An image with no region is stored with one region of this class, which covers the whole image.
# So no model ever attends to, or averages, an empty set.
STAND_IN = -2


@dataclass(frozen=True)
class Regions:
    """The M regions of one image."""

    features: NDArray[np.floating]  # [M, width]
    boxes: NDArray[np.floating]  # [M, 4]: left, top, right, bottom, each from 0 to 1
    classes: NDArray[np.integer]  # [M]: the detector's class, -1 for none, or STAND_IN

    @classmethod
    def blank(cls, width: int) -> Self:
        """Return one stand-in region with zero features, for an image that has no regions."""
        return cls(np.zeros((1, width), np.float16), np.array([WHOLE_IMAGE]), np.array([STAND_IN]))

    @property
    def is_stand_in(self) -> bool:
        return bool(self.classes[0] == STAND_IN)


def shard_name(index: int) -> str:
    return f"{index:05d}.arrow"


def region_rows(images: Sequence[Regions]) -> pa.RecordBatch:
    offsets = np.cumsum([0, *(len(image.features) for image in images)])

    def column(name: str, dtype: type) -> pa.Array:
        values: NDArray[Any] = np.concatenate([getattr(image, name) for image in images])
        with np.errstate(over="ignore"):
            values = values.astype(dtype)
        require(np.isfinite(values).all(), f"some regions' {name} are not finite in {values.dtype}")
        items = pa.array(values.ravel())
        if values.ndim == 2:
            items = pa.FixedSizeListArray.from_arrays(items, values.shape[1])
        return pa.LargeListArray.from_arrays(offsets, items)

    types = {"features": np.float16, "boxes": np.float32, "classes": np.int32}
    return pa.record_batch({name: column(name, dtype) for name, dtype in types.items()})


def write_shard(
    path: Path,
    images: Sequence[Regions] | pa.RecordBatch,
    first: int,
    total: int,
    made_by: Mapping[str, Any],
) -> None:
    """Write the regions of images `first`, `first + 1`, ... of a store that will hold `total`."""
    rows = images if isinstance(images, pa.RecordBatch) else region_rows(images)
    header = make_header("regions", {**made_by, "first": first, "total": total})
    batch = rows.replace_schema_metadata(header)
    with atomic(path) as scratch, pa.ipc.new_file(scratch, batch.schema) as writer:
        writer.write_batch(batch)


class RegionStore:
    """Gives any image's regions as views of the memory-mapped files, which are never loaded whole."""

    def __init__(self, folder: Path) -> None:
        paths = sorted(folder.glob("*.arrow"))
        require(paths, f"{folder} holds no region features: run `dvc repro`")
        self._shards: list[Regions] = []
        places: list[NDArray[np.int64]] = []
        count = 0
        for path in paths:
            with reading(path):
                batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
            self.made_by = schema_header(batch.schema, "regions", path)
            require(self.made_by["first"] == count, f"{folder} lacks a shard before {path.name}")
            count += len(batch)
            offsets = batch["features"].offsets.to_numpy()
            shard = np.full(len(batch), len(self._shards))
            places.append(np.stack([shard, offsets[:-1], offsets[1:]], 1))
            features, boxes, classes = (column.values for column in batch.columns)
            self._shards.append(Regions(_matrix(features), _matrix(boxes), classes.to_numpy()))
        require(self.made_by["total"] == count, f"{folder} lacks a shard after {paths[-1].name}")
        self._places = np.concatenate(places)
        self.width: int = self._shards[0].features.shape[1]

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, image: int) -> Regions:
        index, start, stop = self._places[image].tolist()
        shard, rows = self._shards[index], slice(start, stop)
        return Regions(shard.features[rows], shard.boxes[rows], shard.classes[rows])

    def count_without_regions(self) -> int:
        return sum(int((shard.classes == STAND_IN).sum()) for shard in self._shards)

    def gather(
        self, images: NDArray[np.integer]
    ) -> tuple[NDArray[np.float16], NDArray[np.bool_] | None]:
        """Return padded features [images, M, width], and a mask of real regions (None if no padding)."""
        places = self._places[images]
        counts = places[:, 2] - places[:, 1]
        features = np.empty((len(places), counts.max(), self.width), np.float16)
        for row, (index, start, stop) in zip(features, places.tolist(), strict=True):
            row[: stop - start] = self._shards[index].features[start:stop]
            row[stop - start :] = 0
        ragged = counts.min() < counts.max()
        return features, np.arange(counts.max()) < counts[:, None] if ragged else None


class Joined(RegionStore):
    """A region store with `new` images appended in memory, rounded to fp16 as stored features are."""

    def __init__(self, first: RegionStore | None, new: Sequence[Regions]) -> None:
        self._shards = list(first._shards) if first else []
        places = [first._places] if first else []
        for regions in new:
            places.append(np.array([[len(self._shards), 0, len(regions.features)]]))
            features = regions.features.astype(np.float16)
            self._shards.append(Regions(features, regions.boxes, regions.classes))
        self._places = np.concatenate(places)
        self.width = new[0].features.shape[1]


def _matrix(rows: pa.FixedSizeListArray) -> NDArray[Any]:
    matrix: NDArray[Any] = rows.values.to_numpy().reshape(-1, rows.type.list_size)
    return matrix
