"""Decide which axis of a saved array holds the channels."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.vision.imported.config import Channels

FEW_CHANNELS = 16
# Backbones' widths are multiples of 64, from 256 up.
NARROWEST, WIDTH_STEP = 256, 64


def _could_be_map(channels: int, *sides: int) -> bool:
    """A plausible feature map has at least as many channels as cells on a side, or is near square."""
    return channels >= max(sides) or (channels >= FEW_CHANNELS and max(sides) <= 2 * min(sides))


def _fitting(shape: tuple[int, ...], boxes: int | None) -> list[Channels]:
    """The places where the channel axis could be."""
    regions: dict[Channels, tuple[int, ...]] = {"first": shape[1:], "last": shape[:-1]}
    counted = [place for place, sides in regions.items() if prod(sides) == boxes]
    if len(counted) == 1:
        return counted
    if len(shape) == 2:
        # (regions, channels) is the convention, but (2048, 49) is more likely a flattened map.
        rows, columns = shape
        is_width = rows > columns and rows >= NARROWEST and rows % WIDTH_STEP == 0
        return ["first", "last"] if is_width and boxes is None else ["last"]
    return [
        place
        for place, sides in regions.items()
        if _could_be_map(prod(shape) // prod(sides), *sides)
    ]


def channels_last(
    values: NDArray[Any], channels: Channels | None, boxes: int | None
) -> NDArray[Any]:
    """Return (regions, channels), or a map of (height, width, channels), without a batch axis.

    `boxes` is the number of boxes that came with the array, if any did.
    """
    saved = values.shape
    while values.ndim > 2 and len(values) == 1:
        values = values[0]
    require(
        1 <= values.ndim <= 3,
        f"an array of shape {saved} is not one image's features: expected a vector, (regions, "
        "channels) or a feature map, with at most a batch axis of size 1",
    )
    if values.ndim == 1:
        return values[None]
    fitting = [channels] if channels else _fitting(values.shape, boxes)
    first, last = values.shape[0], values.shape[-1]
    require(
        len(fitting) == 1,
        f"the shape {saved} could be {values.size // first:,} regions of {first:,} values (channels "
        f"first) or {values.size // last:,} regions of {last:,} values (channels last). Set "
        "regions.imported.channels to first or last; `init` and `run` take it as --channels",
    )
    return np.moveaxis(values, 0, -1) if fitting == ["first"] else values


def cell_boxes(height: int, width: int) -> NDArray[np.floating]:
    """The cells of a feature map, row by row, as shares of the image."""
    cells = [(x, y, x + 1, y + 1) for y, x in np.ndindex(height, width)]
    shares: NDArray[np.floating] = np.array(cells) / (width, height, width, height)
    return shares
