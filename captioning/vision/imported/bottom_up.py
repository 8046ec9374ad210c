"""A row of a bottom-up TSV file: an image's id, size and count of boxes, then boxes and features."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.vision.imported.entry import SavedArrays

# The columns of the width, the height and the count of boxes, in the 6-column layout of Anderson et
# al. (2018) and in LXMERT's 10-column layout. Both layouts end with the boxes and the features.
LAYOUTS = {6: (1, 2, 3), 10: (2, 1, 7)}


def decode_floats(text: bytes) -> NDArray[np.float32]:
    # Python 3 ports of the extractor write b'...' around each field.
    plain = text[2:-1] if text.startswith(b"b'") and text.endswith(b"'") else text
    return np.frombuffer(base64.b64decode(plain, validate=True), "<f4")


def by_region(values: NDArray[Any], count: float) -> NDArray[Any]:
    """Reshape a flat array to one row for each of `count` regions."""
    fits = count > 0 and len(values) and len(values) % count == 0
    require(fits or count == len(values) == 0, f"it has {len(values)} values for {count:g} boxes")
    return values.reshape(int(count), -1 if count else 0)


def read_row(cells: Sequence[bytes]) -> SavedArrays:
    width, height, count = (float(cells[column]) for column in LAYOUTS[len(cells)])
    boxes, features = map(decode_floats, cells[-2:])
    require(len(boxes) == 4 * count, f"it has {len(boxes)} corners for {count:g} boxes")
    return SavedArrays(by_region(features, count), boxes.reshape(-1, 4), (width, height), True)
