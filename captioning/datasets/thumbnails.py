"""Makes a thumbnail of every picture, which also finds broken files before any model is loaded."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from captioning.base.errors import CaptioningError, require
from captioning.base.images import load_image
from captioning.datasets.folders import Loaded

log = logging.getLogger(__name__)

UNREADABLE = "pictures that cannot be read"  # a reason in `left_out`, whose names are image ids
NAMED = 50  # broken pictures that a message lists
SIDE = 12

type Thumbnails = NDArray[np.uint8]  # [pictures, SIDE, SIDE, 3]


def thumbnail(path: Path, data: bytes | None = None) -> bytes | str:
    """The thumbnail's pixels, or a message that says why the picture cannot be read."""
    try:
        picture = load_image(path, 8 * SIDE, data)
    except CaptioningError as error:
        return str(error)
    return picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR).tobytes()


def thumbnails_at(paths: Sequence[Path]) -> list[bytes | str]:
    with ThreadPoolExecutor() as pool:
        return list(tqdm(pool.map(thumbnail, paths), "pictures", len(paths), unit="image", delay=2))


def stacked(pixels: Sequence[bytes]) -> Thumbnails:
    return np.frombuffer(b"".join(pixels), np.uint8).reshape(-1, SIDE, SIDE, 3)


def read_thumbnails(root: Path, loaded: Loaded, skip: bool = False) -> Thumbnails:
    """One error names all broken pictures. With `skip`, they are removed from `loaded` instead."""
    examples = loaded.examples
    found = thumbnails_at([root / example.file for example in examples])
    faults = [each for each in found if isinstance(each, str)]
    listed = "".join(f"\n  {fault}" for fault in faults[:NAMED])
    if len(faults) > NAMED:
        listed += f"\n  and {len(faults) - NAMED:,} more"
    require(
        skip or not faults,
        f"{len(faults):,} of {len(examples):,} pictures cannot be read. Mend or remove them, or "
        f"set prepare.skip_unreadable to true to leave them out:{listed}",
    )
    if faults:
        log.warning("prepare.skip_unreadable leaves these out:%s", listed)
    loaded.examples, pixels = [], []
    for example, own in zip(examples, found, strict=True):
        if isinstance(own, str):
            loaded.leave_out(UNREADABLE, example.id)
        else:
            loaded.examples.append(example)
            pixels.append(own)
    return stacked(pixels)
