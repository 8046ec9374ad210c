"""What every reader of a caption file gives: rows that name an image and say something of it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from captioning.base.errors import CaptioningError, require

MAX_CHARACTERS = 1000  # parsing time grows steeply with length

# The usual names of columns and keys, without case or punctuation. Earlier ones win.
FILES = (
    "filename imagefilename imagefile imagename imagepath imgname imgpath filepath image img file "
    "path photo picture imageurl url"
).split()
IDS = "cocoid imageid imgid photoid id name".split()
TEXTS = "caption text sentence raw description comment alttext".split()
SPLITS = "split partition subset".split()
_TEXT = re.compile(rf"(?:image|img)?({'|'.join(TEXTS)})(?:s|text|\d+)?")


class NotCaptions(CaptioningError):
    """The file is something else, rather than a caption file with a fault."""


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # the file, and the line or entry
    id: str
    file: str | None  # None for an id that a COCO file's list of images lacks
    texts: Sequence[object]
    split: object = None


@dataclass(frozen=True)
class Columns:
    id: int
    file: int
    texts: list[int]
    split: int | None = None
    number: int | None = None  # of the caption, as Flickr30k has it


def find_columns(header: Iterable[str], place: str) -> Columns | None:
    """None unless the header names both an image and a caption."""
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]

    def first(known: Sequence[str]) -> int | None:
        return next((names.index(name) for name in known if name in names), None)

    texts: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if found := _TEXT.fullmatch(name):
            texts.setdefault(found[1], []).append(column)
    file = first([*FILES, *IDS])
    if file is None or not texts:
        return None
    require(
        "caption" in texts or len(texts) == 1,
        f"{place}: both {' and '.join(texts)} could hold the captions: call the right one caption",
    )
    image = first(IDS[:2])  # beside a file's name, a plain `id` more often numbers the rows
    columns = texts.get("caption") or next(iter(texts.values()))
    number = first(["commentnumber", "captionnumber"])
    return Columns(file if image is None else image, file, columns, first(SPLITS), number)


def clean_caption(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise CaptioningError(f"{place}: a caption must be text, not {value!r:.60}")
    if len(value) > MAX_CHARACTERS:
        raise CaptioningError(
            f"{place}: a caption has {len(value):,} characters; the limit is {MAX_CHARACTERS:,}"
        )
    # Control characters, and the half of an emoji that JSON can hold but UTF-8 cannot.
    text = value if value.isprintable() else re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", value)
    return unicodedata.normalize("NFC", " ".join(text.split()))
