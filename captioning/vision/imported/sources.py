"""Matching a data set's images to their features, and reading those as regions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import CaptioningError, require, some
from captioning.base.images import picture_size
from captioning.base.names import bare
from captioning.base.textfiles import read_json
from captioning.store.features import WHOLE_IMAGE, Regions
from captioning.vision.imported.config import Channels, ImportedConfig
from captioning.vision.imported.entry import FeatureLocation, SavedArrays, Size
from captioning.vision.imported.formats import choose_format, files_at
from captioning.vision.imported.numpy_files import list_arrays
from captioning.vision.imported.shapes import cell_boxes, channels_last

LARGEST_SHARE = 1.01  # boxes that reach no further are shares of the image, not pixels
UNKNOWN_SIZE = "give the pictures, or a regions.imported.index with width and height"


@dataclass(frozen=True)
class ImageFeatures:
    """Where one image's features and boxes are, and how to read them."""

    entry: FeatureLocation
    channels: Channels | None = None
    boxes: FeatureLocation | None = None  # from regions.imported.boxes
    size: Size | Path | None = None  # the image's size, or the picture to read the size from

    def __str__(self) -> str:
        return str(self.entry)

    def read(self, needs_boxes: bool = False) -> Regions | None:
        """The regions in fp16, or None for an image that has none."""
        saved = self.entry.read()
        if not saved.values.size:
            return None
        boxes = self.boxes.read().values if self.boxes else saved.boxes
        try:
            return self._regions(saved, boxes, needs_boxes)
        except CaptioningError as error:
            raise CaptioningError(f"{self}: {error}") from None

    def _regions(
        self, saved: SavedArrays, boxes: NDArray[Any] | None, needs_boxes: bool
    ) -> Regions:
        where = f" in {self.boxes}" if self.boxes else ""
        if boxes is not None:
            require(
                boxes.shape[-1:] == (4,),
                f"expected boxes of 4 corners{where}, not the shape {boxes.shape}",
            )
            boxes = boxes.reshape(-1, 4)
        channels = "last" if saved.is_by_region else self.channels
        values = channels_last(saved.values, channels, None if boxes is None else len(boxes))
        with np.errstate(over="ignore"):
            features = values.reshape(-1, values.shape[-1]).astype(np.float16)
            ends = np.array([values.min(), values.max()]).astype(np.float16)
        require(
            np.isfinite(ends).all() and (boxes is None or np.isfinite(boxes).all()),
            "some values are not finite, or too large for fp16",
        )
        if boxes is not None:
            require(
                len(boxes) == len(features),
                f"it has {len(features)} regions and {len(boxes)} boxes{where}",
            )
            shares = self._shares(boxes, saved.size)
            require(
                shares is not None or not (needs_boxes or self.boxes),
                f"its boxes are in pixels, and the image's size is unknown: {UNKNOWN_SIZE}",
            )
        else:
            shares = cell_boxes(*values.shape[:2]) if values.ndim == 3 else None
        if shares is None:  # only regions.geometry and the report's pictures use boxes
            require(
                not needs_boxes,
                "regions.geometry needs boxes: set regions.imported.boxes, or turn it off",
            )
            shares = np.tile(WHOLE_IMAGE, (len(features), 1))
        return Regions(features, shares, np.full(len(features), -1))

    def _shares(self, boxes: NDArray[Any], saved: Size | None) -> NDArray[Any] | None:
        size = (1, 1) if boxes.max() <= LARGEST_SHARE else saved or self.size
        if isinstance(size, Path):
            size = picture_size(size) if size.is_file() else None
        if size is None:
            return None
        require(min(size) >= 1, "its size must be 1 pixel or more")
        shares: NDArray[Any] = (boxes / np.array([*size, *size])).clip(0, 1)
        return shares


class FeatureReader:
    """Reads images' features, and checks that all have the same width as the first image's."""

    def __init__(self, sources: Iterable[ImageFeatures], needs_boxes: bool) -> None:
        self.needs_boxes = needs_boxes
        for self.first in sources:
            if regions := self.first.read(needs_boxes):
                self.width: int = regions.features.shape[1]
                return
        raise CaptioningError(f"no image has any region, as at {self.first}: check the extractor")

    def __call__(self, source: ImageFeatures) -> Regions:
        regions = source.read(self.needs_boxes) or Regions.blank(self.width)
        width = regions.features.shape[1]
        require(
            width == self.width,
            f"{source}: its regions have {width} values, but those of {self.first} have {self.width}",
        )
        return regions


def _read_index(path: Path) -> dict[str, tuple[str, Size | None]]:
    """Map each picture's name to the id of its features, and to its size."""
    document, found = read_json(path), {}
    try:
        for entry in document["images"]:
            name = next(entry[k] for k in ("file_path", "filename", "file_name") if k in entry)
            key = next(entry[k] for k in ("id", "cocoid", "imgid") if k in entry)
            size = (float(entry["width"]), float(entry["height"])) if "width" in entry else None
            found[bare(name)] = bare(str(key)), size
    except (KeyError, TypeError, ValueError, StopIteration):
        raise CaptioningError(
            f"{path}, image {len(found) + 1}: expected `images`, each with an id and a file name"
        ) from None
    return found


class FeatureFiles:
    """The images that have features, listed without reading the features."""

    def __init__(self, config: ImportedConfig) -> None:
        self.config = config
        self.boxes = list_arrays(files_at(Path(config.boxes))) if config.boxes else {}
        self.index = _read_index(Path(config.index)) if config.index else {}
        self.entries = choose_format(Path(config.path))()
        require(self.entries, f"{config.path} is empty")

    def every(self) -> list[ImageFeatures]:
        return [ImageFeatures(entry, self.config.channels) for entry in self.entries.values()]

    def match(self, ids: Sequence[str], pictures: Sequence[Path]) -> list[ImageFeatures]:
        """Find each image's features. The pictures need not exist."""
        config, sources, missing = self.config, [], []
        taken: dict[str, str] = {}
        for image, picture in zip(ids, pictures, strict=True):
            listed, size = self.index.get(bare(picture.name), (None, None))
            names = [listed] if listed else [bare(image), bare(picture.name)]
            key = next((name for name in names if name in self.entries), None)
            if key is None:
                missing.append(image)
                continue
            other = taken.setdefault(key, image)
            require(
                other == image,
                f"{config.path}: images {other} and {image} both match the features named {key}",
            )
            boxes = self.boxes.get(key)
            require(boxes or not config.boxes, f"{config.boxes} has no boxes for image {image}")
            sources.append(
                ImageFeatures(self.entries[key], config.channels, boxes, size or picture)
            )
        require(
            not missing,
            f"{config.path} has no features for {len(missing):,} of {len(ids):,} images: "
            f"{some(missing)}. Its own names are like {some(list(self.entries)[:3])}. If it names "
            "the images otherwise, regions.imported.index can map the names; `init` and `run` take "
            "it as --feature-index",
        )
        return sources
