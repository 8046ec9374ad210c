"""The one image loader."""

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
    """The upright picture's width and height."""
    with _opened(path) as file:
        turned = file.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (file.height, file.width) if turned else file.size


def picture_format(data: bytes) -> str:
    """Pillow's name for it in lower case, or "" if it is no picture."""
    try:
        return str(Image.open(io.BytesIO(data)).format).lower()
    except (OSError, ValueError, Image.DecompressionBombError):
        return ""


def _decoded(file: Image.Image, at_least: int | None) -> Image.Image:
    if at_least:
        file.draft(None, (at_least, at_least))
    return ImageOps.exif_transpose(file)


def load_image(path: Path, at_least: int | None = None, data: bytes | None = None) -> Image.Image:
    """The picture as a viewer shows it: upright, RGB, with transparency over white.

    Of a JPEG that lacks its end, the rest is grey. With `at_least`, a JPEG may be decoded smaller,
    which is quicker, down to that many pixels a side. `data` has the bytes of a picture that lies
    inside the file at `path`, as in a tar shard.
    """
    with _opened(path, data) as file:
        try:
            image = _decoded(file, at_least)
        except OSError as error:
            if file.format not in ("JPEG", "MPO") or "truncated" not in str(error):
                raise
            # Not Pillow's LOAD_TRUNCATED_IMAGES: it holds for all threads, and hides any damage.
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
