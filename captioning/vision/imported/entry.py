"""The types that each format's reader returns: where an image's arrays are, and the arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require, some

MAX_VALUES = 2**24  # for one image
# ImageCaptioning.pytorch writes feat, but z for COCO's test set. MILVLG's extractors write x.
FEATURE_KEYS = ("feat", "z", "features", "x")
BOX_KEYS = ("bbox", "boxes")

type Size = tuple[float, float]  # width and height, in pixels


@dataclass(frozen=True)
class SavedArrays:
    """One image's arrays, as its file has them."""

    values: NDArray[Any]
    boxes: NDArray[Any] | None = None  # left, top, right, bottom
    size: Size | None = None
    is_by_region: bool = False  # the format itself says that `values` is (regions, channels)


class FeatureLocation(Protocol):
    """Where one image's features are. Its `str` names that place in messages."""

    def read(self) -> SavedArrays: ...


def numbers(array: Any) -> NDArray[Any]:
    """Load a NumPy array or an HDF5 dataset into memory, after checking its type and size."""
    require(hasattr(array, "dtype") and array.dtype.kind in "fiu", "expected numbers")
    require(array.size <= MAX_VALUES, f"the limit is {MAX_VALUES:,} values for one image")
    return np.array(array)


def read_named(arrays: Mapping[str, Any]) -> SavedArrays:
    """Read an .npz file or an HDF5 group. Other members may be pickles, and are never touched."""
    keys = [key for key in FEATURE_KEYS if key in arrays][:1] or list(arrays)
    require(
        len(keys) == 1,
        f"expected one array, or one named {' or '.join(FEATURE_KEYS)}, not {some(keys) or 'none'}",
    )
    boxes = next((numbers(arrays[key]) for key in BOX_KEYS if key in arrays), None)
    size = None
    if "image_w" in arrays and "image_h" in arrays:
        size = numbers(arrays["image_w"]).item(), numbers(arrays["image_h"]).item()
    return SavedArrays(numbers(arrays[keys[0]]), boxes, size)
