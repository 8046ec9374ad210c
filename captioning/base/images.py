"""The image loader that all of the library uses."""

import io
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

import numpy as np
import pillow_avif  # noqa: F401, which registers itself: conda's Pillow has no AVIF
from PIL import ExifTags, Image, ImageOps
from pillow_heif import register_heif_opener

from captioning.base.errors import CaptioningError, require

log = logging.getLogger(__name__)

register_heif_opener()

MAX_PIXELS = 80_000_000
JPEG_END = b"\xff\xd9"


def check_size(image: Image.Image) -> None:
    require(
        image.width * image.height <= MAX_PIXELS,
        f"it has {image.width}×{image.height} pixels, and the limit is {MAX_PIXELS:,}",
    )


@contextmanager
def _opened(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    try:
        with Image.open(path if data is None else io.BytesIO(data)) as file:
            check_size(file)
            yield file
    except Image.DecompressionBombError:  # Pillow's own limit, which is higher
        raise CaptioningError(
            f"cannot read the image {path}: it has more pixels than the limit of {MAX_PIXELS:,}"
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise CaptioningError(f"cannot read the image {path}: {error}") from None


def picture_size(path: Path) -> tuple[int, int]:
    """Return the picture's width and height after any EXIF rotation."""
    with _opened(path) as file:
        turned = file.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (file.height, file.width) if turned else file.size


def picture_format(data: bytes) -> str:
    """Return Pillow's lower-case name for the data's image format, or "" if it is not an image."""
    try:
        return str(Image.open(io.BytesIO(data)).format).lower()
    except (OSError, ValueError, Image.DecompressionBombError):
        return ""


def _decoded(file: Image.Image, at_least: int | None) -> Image.Image:
    if at_least:
        file.draft(None, (at_least, at_least))
    return ImageOps.exif_transpose(file)


def load_image(path: Path, at_least: int | None = None, data: bytes | None = None) -> Image.Image:
    """Load a picture as a viewer would show it: upright, in RGB, with transparency shown as white.

    The missing part of a truncated JPEG is grey. With `at_least`, a JPEG may be decoded faster at a
    reduced size, down to that many pixels per side. For a picture inside another file, such as a
    tar shard, pass its bytes as `data`.
    """
    with _opened(path, data) as file:
        try:
            image = _decoded(file, at_least)
        except OSError as error:
            if file.format not in ("JPEG", "MPO") or "truncated" not in str(error):
                raise
            # Add the missing end marker. Pillow's LOAD_TRUNCATED_IMAGES would affect all threads,
            # and would hide other damage too.
            whole = (data or path.read_bytes()) + JPEG_END
            image = _decoded(Image.open(io.BytesIO(whole)), at_least)
            log.warning("%s is cut short: it is read as far as it goes", path)
    return as_rgb(image)


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow would clip these at 255, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def load_batches[T](
    paths: Sequence[Path], prepare: Callable[[Image.Image], T], size: int
) -> Iterator[list[T]]:
    """Yield batches of loaded and prepared images in order, decoding one batch ahead in threads."""
    with ThreadPoolExecutor() as pool:
        waiting = None
        for chunk in batched(paths, size):
            started = pool.map(lambda path: prepare(load_image(path)), chunk)
            if waiting is not None:
                yield list(waiting)
            waiting = started
        if waiting is not None:
            yield list(waiting)
