"""The types that the three steps of reading a caption file share."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from captioning.base.errors import CaptioningError

MAX_CHARACTERS = 10_000  # of a caption: parsing time grows steeply with length
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    "restval": "restval",  # Karpathy's name for the part of COCO's val2014 that is trained on
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}

type TextFiles = Literal["lines", "whole"]  # one caption on each line, or one in each file


class NotCaptions(CaptioningError):
    """The file is not a caption file at all, so a search of its folder may skip it."""


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for reading one caption file."""

    image_key: str | None = None  # a column's name, or a dotted path
    caption_key: str | None = None
    raw: bool = False  # do not clean the captions
    text_files: TextFiles | None = None

    @property
    def has_keys(self) -> bool:
        return bool(self.image_key or self.caption_key)


AS_USUAL = ReadOptions()


@dataclass(frozen=True, slots=True)
class Keys:
    """The key under which a row holds each field of a record. None if the row lacks the field."""

    file: Any
    id: Any
    captions: Sequence[Any]  # empty for a row that only lists an image
    split: Any = None
    aliases: Sequence[tuple[str, Any]] = ()  # other ids of the image: a label, and the key
    rejected: Sequence[Any] = ()
    cut: Any = None
    prompt: Any = None
    chosen: bool = False  # true if step 2 chose these keys, false if the file's layout fixes them


@dataclass(slots=True)
class Row:
    """One line of a table, one JSON object, or one picture's text file."""

    place: str  # the file and the line or entry, for messages
    values: Any  # a dict, unless the file is faulty
    source: Any = None  # the original line, object or files, which `rewriting.py` copies
    keys: Keys | None = None  # step 2 fills this in, unless the layout fixes the keys
    picture: str | None = None  # the digest of a picture that is stored inside the caption file
    split: str | None = None  # given by the name of the row's sheet or folder


_PLAIN, _UNCAPTIONED = Keys("file", "id", ["captions"]), Keys("file", "id", [])


def captioned_row(
    place: str, file: str, captions: object, source: object = None, split: str | None = None
) -> Row:
    """A row of a layout that has no keys to choose from, such as a mapping or a token file."""
    return Row(place, {"id": file, "file": file, "captions": captions}, source, _PLAIN, split=split)


def uncaptioned_row(place: str, name: str, file: str | None) -> Row:
    """A row for a picture that has no text. If `file` is None, for a text that has no picture."""
    return Row(place, {"id": name, "file": file}, [], _UNCAPTIONED)


def parts_named_in(text: str) -> set[str]:
    """The parts of a split that a lower-case name mentions: `captions_val2014` mentions `val`."""
    return {PARTS[word] for word in re.findall("[a-z]+", text) if word in PARTS}


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))  # as pandas writes it


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0", "yes")
