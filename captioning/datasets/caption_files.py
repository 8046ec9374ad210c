"""Reads a caption file in any layout: the three steps in order, and then one entry for each image."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, image_id, is_other_format
from captioning.datasets.formats import open_file
from captioning.datasets.formats.opened import COCO, KARPATHY, TEXT_FILES, OpenedFile
from captioning.datasets.keys.choice import KeyChooser, choose_keys
from captioning.datasets.keys.names import REFERENCES, FileRole
from captioning.datasets.records import Aliases, CaptionRecord, build_records
from captioning.datasets.records.cells import RejectedCaption
from captioning.datasets.records.cleaning import Cleaner
from captioning.datasets.rows import (
    AS_USUAL,
    PARTS,
    NotCaptions,
    ReadOptions,
    is_blank,
    parts_named_in,
)

EMPTY, REJECTED = "empty captions", "captions that are marked as rejected or precanned"
MAX_ALIASES = 100  # for one image; a column that numbers the captions would give many
_WORD = re.compile(r"[^\W_]")
_NUMBERED_COPY = re.compile(rf"{PICTURE}\.\d+$", re.IGNORECASE)  # Flickr8k has such a name


@dataclass(slots=True)
class CaptionedImage:
    id: str
    file: str  # as the caption file writes it
    captions: list[str] = field(default_factory=list)
    split: str | None = None
    aliases: Aliases = ()
    picture: str | None = None  # the digest of a picture that is stored inside the caption file


@dataclass(frozen=True)
class CaptionFile:
    path: Path  # a folder, if each picture has its own text file
    layout: str
    entries: list[CaptionedImage]
    left_out: dict[str, list[str]]  # for each reason, the names or places that were left out
    emptied: list[CaptionedImage] = field(default_factory=list)  # all their captions were left out
    cleaned: Cleaner = field(default_factory=Cleaner)
    options: ReadOptions = AS_USUAL  # the options that the file was read with

    @property
    def folder(self) -> Path:
        """The folder that the pictures' names are relative to."""
        return self.path if self.layout == TEXT_FILES else self.path.parent

    @property
    def has_pictures(self) -> bool:
        return self.entries[0].picture is not None


def unique_ids(images: Sequence[CaptionedImage]) -> list[str]:
    """The images' ids, or their file names if two images share an id."""
    are_unique = len({image_id(image.id) for image in images}) == len(images)
    return [image.id if are_unique else image.file for image in images]


def read_records(opened: OpenedFile) -> Iterator[CaptionRecord]:
    """Steps 2 and 3, for a file that step 1 has opened."""
    return build_records(choose_keys(opened.rows, opened.chooser), opened.chooser.role)


def read_caption_file(
    path: Path, role: FileRole = REFERENCES, scoring: bool = False, options: ReadOptions = AS_USUAL
) -> CaptionFile:
    return group_by_image(path, open_file(path, KeyChooser(role, options)), options, scoring)


@lru_cache(64)
def _part(name: str) -> str | None:
    """`val2014` and `qual_dev` give `val`. An unknown name is kept, but a mistyped part gives None."""
    if len(parts := parts_named_in(name)) == 1:
        return parts.pop()
    is_mistyped = any(sorted(name) == sorted(part) or part[:-1] == name for part in PARTS)
    return None if is_mistyped else name


def _set_split(image: CaptionedImage, record: CaptionRecord) -> None:
    if name := unicodedata.normalize("NFKC", str(record.split)).strip().lower():
        place, part = record.row.place, _part(name)
        require(part, f"{place}: the split is {name!r:.40}, not train, val or test")
        require(
            image.split in (None, part),
            f"{place}: {record.file} is in {part} here, but in {image.split} above",
        )
        image.split = part


def group_by_image(
    path: Path, opened: OpenedFile, options: ReadOptions, scoring: bool = False
) -> CaptionFile:
    """Clean the captions and collect them by image. For `scoring`, no picture or split is needed."""
    images: dict[str, CaptionedImage] = {}
    left_out: dict[str, list[str]] = {}
    lost_captions: set[str] = set()
    clean, key_of = Cleaner(options.raw), cache(image_id)
    by_id = scoring and opened.layout in (COCO, KARPATHY)
    no_picture = (
        "for an id that the list of images lacks"
        if opened.layout == COCO
        else "that have no picture"
    )

    def leave_out(reason: str, name: str) -> None:
        name = name.replace(f"{path}, ", f"{path.name}, ").removeprefix(f"{path}/")
        left_out.setdefault(reason, []).append(name)

    for record in read_records(opened):
        place, picture = record.row.place, record.row.picture
        if record.file is None and not by_id:
            leave_out(f"captions {no_picture}", place)
            continue
        file = record.file or record.id
        key = key_of(record.id if by_id else file)
        if (image := images.get(key)) is None:
            image = images[key] = CaptionedImage(record.id, file, picture=picture)
        if image.picture != picture:
            raise CaptioningError(f"{place}: another picture is called {file} too")
        if record.aliases and len(image.aliases) < MAX_ALIASES:
            image.aliases = tuple(dict.fromkeys((*image.aliases, *record.aliases)))
        if record.split is not None and not (scoring or is_blank(record.split)):
            _set_split(image, record)
        for value in record.texts:
            rejected = record.rejected or isinstance(value, RejectedCaption)
            text = "" if rejected or is_blank(value) else clean(value, place)
            if _WORD.search(text):
                image.captions.append(text)
            else:
                leave_out(REJECTED if rejected else EMPTY, place)
                lost_captions.add(key)
    kept, emptied = [], []
    for key, image in images.items():
        if _NUMBERED_COPY.search(image.file):
            leave_out("captioned names that are no picture's", image.file)
        elif image.captions:
            kept.append(image)
        elif is_other_format(image.file):
            leave_out("pictures in a format that is not read", image.file)
        else:
            leave_out("images with no caption", image.file)
            emptied += [image] if key in lost_captions else []
    if not images and path.suffix.lower() == ".txt":  # a line like "photo, text, outdoors"
        raise NotCaptions(f"{path} has no caption")
    require(kept, f"{path} has no caption")
    return CaptionFile(path, opened.layout, kept, left_out, emptied, clean, options)
