"""A row of Oscar's or VinVL's TSV files, in any of their three layouts.

- `feature.tsv`: an id, and a JSON object with `num_boxes` and base64 `features`.
- `features.tsv`: an id, the number of boxes, and the base64 features.
- The detector's `predictions.tsv`: an id, and JSON `objects`, each with a `feature` and a `rect`.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import CaptioningError
from captioning.vision.imported.bottom_up import by_region, decode_floats
from captioning.vision.imported.entry import SavedArrays

COLUMNS = (2, 3)
POSITION = 6  # values that end each region: its corners and its two sides, as shares of the image


def is_companion(cells: Sequence[bytes]) -> bool:
    """Whether this is a row of the labels, sizes, pictures or detections beside the features."""
    return len(cells) <= 2 and b"num_boxes" not in cells[-1]


def _boxes(features: NDArray[Any]) -> NDArray[Any] | None:
    """Return the boxes if each region ends in six position values, with its sides in either order."""
    if features.shape[1] <= POSITION:
        return None
    corners, sides = features[:, -POSITION:-2], features[:, -2:]
    spans = corners[:, 2:] - corners[:, :2]
    fits = np.allclose(np.sort(spans), np.sort(sides), atol=0.02) and spans.any()
    return corners.clip(0, 1) if fits and np.abs(corners).max() < 1.5 else None


def _read_objects(objects: list[Any]) -> SavedArrays:
    features = np.array([decode_floats(each["feature"].encode()) for each in objects])
    boxes = np.array([each["rect"] for each in objects], float)
    return SavedArrays(features, boxes, is_by_region=True)


def read_row(cells: Sequence[bytes]) -> SavedArrays:
    if len(cells) == 3:
        count, encoded = float(cells[1]), cells[2]
    else:
        # pandas and the csv module double the quotes inside a cell.
        text = cells[1].replace(b'""', b'"') if cells[1].startswith(b'{""') else cells[1]
        try:
            record = json.loads(text)
            if "objects" in record:
                return _read_objects(record["objects"])
            count, encoded = float(record["num_boxes"]), record["features"].encode()
        except (KeyError, TypeError, AttributeError, RecursionError, json.JSONDecodeError):
            raise CaptioningError(
                "its second column must be a JSON object with num_boxes and features, or with "
                "objects that each have a feature and a rect"
            ) from None
    features = by_region(decode_floats(encoded), count)
    return SavedArrays(features, _boxes(features), is_by_region=True)
