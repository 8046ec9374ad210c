"""Make thumbnails for a page, within a total budget of bytes."""

import base64
import io
import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.base.images import load_image

log = logging.getLogger(__name__)

SIDE, SMALL_SIDE = 256, 72  # pixels: a scored image, and a prototype's image
MOST_SMALL = 4000
SMALL_SHARE = 0.15  # a prototype's byte budget, as a share of a scored image's
LABEL_BYTES = 10  # the page's overhead for each thumbnail


def _thumbnail(path: Path, side: int, most: float) -> str:
    """Shrink the picture until it takes at most `most` bytes. Return "" if that is impossible."""
    try:
        picture = load_image(path, side)
    except CaptioningError as error:
        log.warning("%s. The page shows its captions alone", error)
        return ""
    while side >= 16:
        picture.thumbnail((side, side))
        picture.save(file := io.BytesIO(), "WEBP", quality=60, method=2)
        if len(text := base64.b64encode(file.getvalue()).decode()) <= most:
            return text
        side = int(max(picture.size) * min(0.9, (most / len(text)) ** 0.5))
    return ""


def thumbnails(large: Mapping[str, Path], small: Mapping[str, Path], room: int) -> dict[str, str]:
    """Each image's thumbnail, as WebP in base 64. Together they take at most `room` bytes."""
    small = dict(islice(small.items(), MOST_SMALL))
    shares = max(len(large) + SMALL_SHARE * len(small), 1)
    each = (room - LABEL_BYTES * (len(large) + len(small))) / shares
    jobs = [(path, SIDE, each) for path in large.values()]
    jobs += [(path, SMALL_SIDE, each * SMALL_SHARE) for path in small.values()]
    with ThreadPoolExecutor() as pool:
        made = zip([*large, *small], pool.map(lambda job: _thumbnail(*job), jobs), strict=True)
        return {image: data for image, data in made if data}
