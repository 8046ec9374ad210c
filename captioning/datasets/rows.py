"""What every reader of a caption file gives: rows that name an image and say something of it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from captioning.base.errors import CaptioningError

MAX_CHARACTERS = 1000  # parsing time grows steeply with length
MAX_SCORED = 10_000  # for a caption that is only scored, such as a chat model's answer
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    "restval": "restval",  # Karpathy's name for the part of COCO's val2014 that is trained on
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# A terminal's colours, control characters, and the half of an emoji that JSON can hold.
_NO_TEXT = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\ud800-\udfff]")

type Aliases = tuple[tuple[str, str], ...]  # an image's other ids, each after its column's name


class NotCaptions(CaptioningError):
    """The file is something else, rather than a caption file with a fault."""


class Reading(Enum):
    """How much is known of a file, and so which layouts and names of columns are believed."""

    FOUND = auto()  # it lies in a folder, where {"0": "cat"} may as well be a list of classes
    NAMED = auto()  # it was given as captions
    RESULTS = auto()  # it was given as a system's captions


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # the file, and the line or entry
    id: str
    file: str | None  # None for an id that a COCO file's list of images lacks
    texts: Sequence[object]
    split: object = None
    aliases: Aliases = ()
    rejected: bool = False  # by the data set's makers
    picture: str | None = None  # the digest of one that lies inside the caption file
    source: Any = None  # what the row was read from, for writing it out again


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))  # as pandas writes it


def clean_caption(value: object, place: str, limit: int = MAX_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise CaptioningError(f"{place}: a caption must be text, not {value!r:.60}")
    if len(value) > limit and (size := len(" ".join(value.split()))) > limit:
        raise CaptioningError(f"{place}: a caption has {size:,} characters; the limit is {limit:,}")
    text = value if value.isprintable() else _NO_TEXT.sub(" ", value)
    return unicodedata.normalize("NFC", " ".join(text.split()))
