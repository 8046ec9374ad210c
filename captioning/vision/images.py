"""The one image loader."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from captioning.errors import CaptioningError, require

MAX_PIXELS = 80_000_000


def load_image(path: Path) -> Image.Image:
    """The picture as a viewer shows it: upright, RGB, with transparency over white."""
    try:
        with Image.open(path) as file:
            require(
                file.width * file.height <= MAX_PIXELS,
                f"it has {file.width}×{file.height} pixels, and the limit is {MAX_PIXELS:,}",
            )
            image = ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise CaptioningError(f"cannot read the image {path}: {error}") from None
    if image.mode.startswith("I;16"):  # Pillow would clip these at 255, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def load_batches[T](
    paths: Sequence[Path], prepare: Callable[[Image.Image], T], size: int
) -> Iterator[list[T]]:
    """Prepared images in order, with the next batch decoding while this one is used."""
    with ThreadPoolExecutor() as pool:
        waiting = None
        for chunk in batched(paths, size):
            started = pool.map(lambda path: prepare(load_image(path)), chunk)
            if waiting is not None:
                yield list(waiting)
            waiting = started
        if waiting is not None:
            yield list(waiting)
