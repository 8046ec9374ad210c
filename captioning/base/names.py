"""Recognize and normalize image names and ids, which different files write in different ways."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from captioning.base.errors import CaptioningError, some

log = logging.getLogger(__name__)

PICTURE = r"\.(?:jpe?g|jpe|jfif|jp2|png|webp|bmp|gif|tiff?|tga|p[pgbn]m|avif|hei[cf]|hif)"
_ENDING = re.compile(f"{PICTURE}$", re.IGNORECASE)
_OTHER_FORMAT = re.compile(
    r"\.(?:jxl|jxr|svg|psd|exr|hdr|dcm|dng|cr[23]|nef|arw|orf|raf|rw2)$", re.IGNORECASE
)
_ADDRESS = re.compile(r"(?:https?|s3|gs|ftp)://[^\t\n]+", re.IGNORECASE)
_QUERY = re.compile(rf"({PICTURE})[?#].*")
_DECIMAL = re.compile(r"\d+[.,]0+|\d(?:[.,](\d+))?[eE]\+(\d\d)")


def is_picture(name: str) -> bool:
    return _ENDING.search(name) is not None


def is_address(name: str) -> bool:
    return _ADDRESS.fullmatch(name) is not None


def names_picture(text: str) -> bool:
    """Check whether the text is a picture's file name, or a URL with any ending."""
    return is_picture(text) or is_address(text)


def is_other_format(name: str) -> bool:
    """Check whether the name is that of a picture in a format that Pillow cannot read."""
    return _OTHER_FORMAT.search(name) is not None


def warn_of_other_formats(names: Iterable[str], folder: object) -> None:
    if found := list(filter(is_other_format, names)):
        log.warning(
            "%s: skipped pictures in an unsupported format (%d): %s",
            *(folder, len(found), some(found)),
        )


def folded(name: str) -> str:
    """Normalize a path's case, Unicode form and slashes, so that it is the same on every system."""
    return unicodedata.normalize("NFC", name).lower().replace("\\", "/")


def whole_number(text: str, place: str) -> str:
    """Restore an integer id that a spreadsheet or pandas rewrote, such as 11.0 or 1.1E+01 for 11.

    Other text is returned unchanged. It is an error if rounding has lost digits of the id.
    """
    if not (found := _DECIMAL.fullmatch(text)):
        return text
    if found[2] and len(found[1] or "") < int(found[2]) > 9:
        raise CaptioningError(
            f"{place}: a spreadsheet rounded an id to {text}: format that column as text, and "
            "fill it in again"
        )
    number = Decimal(text.replace(",", "."))
    return str(int(number)) if number == int(number) else text


def as_written(value: object, place: str) -> str:
    """Return an id as text, keeping its case and leading zeros. `place` is for error messages."""
    if type(value) is int:
        return str(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int) or isinstance(value, bool) or not str(value).strip():
        raise CaptioningError(f"{place}: image_id must be a whole number or a name, not {value!r}")
    return whole_number(str(value).strip(), place)


def image_id(value: object, place: str = "") -> str:
    """Normalize an image id: 42, 42.0, "42" and "000042" all give "42", and names are lower-cased."""
    plain_number = isinstance(value, str) and value.isdecimal()
    text = str(value) if plain_number else folded(as_written(value, place))
    return text.lstrip("0") or "0" if text.isdecimal() else text


def bare(name: str) -> str:
    """Strip a name's folder, extension and COCO prefix: val2014/COCO_val2014_000000000042.jpg gives 42."""
    name = _QUERY.sub(r"\1", folded(name)) if "://" in name else folded(name)
    stem = _ENDING.sub("", name.rpartition("/")[2])
    stem = re.sub(r"^coco_[a-z]+\d{4}_(?=\d+$)", "", stem)
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem
