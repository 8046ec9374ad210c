"""The ways that files write one image's name."""

import re
import unicodedata

from captioning.base.errors import CaptioningError

PICTURE = r"\.(?:jpe?g|jfif|png|webp|bmp|gif|tiff?|ppm|avif)"
_ENDING = re.compile(f"{PICTURE}$", re.IGNORECASE)


def is_picture(name: str) -> bool:
    return _ENDING.search(name) is not None


def folded(name: str) -> str:
    """The same for a path as Windows, macOS and Linux write it."""
    return unicodedata.normalize("NFC", name).lower().replace("\\", "/")


def as_written(value: object, place: str) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int) or isinstance(value, bool) or not str(value).strip():
        raise CaptioningError(f"{place}: image_id must be a whole number or a name, not {value!r}")
    return str(value).strip()


def image_id(value: object, place: str = "") -> str:
    """42, 42.0, "42" and "000042" are one image; names match in any letter case."""
    text = folded(as_written(value, place))
    return text.lstrip("0") or "0" if text.isdecimal() else text


def bare(name: str) -> str:
    """Without folder or ending: val2014/COCO_val2014_000000000042.jpg is image 42."""
    stem = _ENDING.sub("", folded(name).rpartition("/")[2])
    stem = re.sub(r"^coco_[a-z]+\d{4}_(?=\d+$)", "", stem)
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem
