"""What every reader of a caption file gives: rows that name an image and say something of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from captioning.base.errors import CaptioningError
from captioning.base.protocol import Protocol

MAX_CHARACTERS = 10_000  # of a caption: parsing time grows steeply with length
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    "restval": "restval",  # Karpathy's name for the part of COCO's val2014 that is trained on
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}

type Aliases = tuple[tuple[str, str], ...]  # an image's other ids, each after its column's name


class NotCaptions(CaptioningError):
    """The file is something else, rather than a caption file with a fault."""


class Reading(Enum):
    """How much is known of a file, and so which layouts and names of columns are believed."""

    FOUND = auto()  # it lies in a folder, where {"0": "cat"} may as well be a list of classes
    NAMED = auto()  # it was given as captions
    RESULTS = auto()  # it was given as a system's captions
    QUESTIONS = auto()  # it says which image each of a system's answers is for


type TextFiles = Literal["lines", "whole"]  # a caption a line, or a caption a file


@dataclass(frozen=True)
class ReadOptions:
    """What a user says of a file, where its layout does not."""

    image_key: str | None = None  # a dotted path
    caption_key: str | None = None
    raw: bool = False  # take nothing off the captions
    text_files: TextFiles | None = None

    @property
    def has_keys(self) -> bool:
        return bool(self.image_key or self.caption_key)


AS_USUAL = ReadOptions()


@dataclass(slots=True)
class CaptionRecord:
    place: str  # the file, and the line or entry
    id: str
    file: str | None  # None for an id that a COCO file's list of images lacks
    texts: Sequence[object]
    split: object = None
    aliases: Aliases = ()
    rejected: bool = False  # by the data set's makers
    picture: str | None = None  # the digest of one that lies inside the caption file
    source: Any = None  # what the row was read from, for writing it out again
    # These are of a system's captions.
    key: str = ""  # the column that `id` is from
    cut: bool = False  # by the token limit
    protocol: Protocol | None = None
    prompt: str = ""


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))  # as pandas writes it
