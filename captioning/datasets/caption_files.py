"""A user's caption file in any of the usual layouts, as one entry for each image."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, image_id, is_other_format
from captioning.base.textfiles import read_text
from captioning.datasets import packed
from captioning.datasets.cells import Rejected
from captioning.datasets.cleaning import Cleaner
from captioning.datasets.delimited import read_table
from captioning.datasets.documents import COCO, KARPATHY, is_json, read_document
from captioning.datasets.folders import Folder
from captioning.datasets.rows import (
    AS_USUAL,
    PARTS,
    Aliases,
    CaptionRecord,
    NotCaptions,
    Reading,
    ReadOptions,
    is_blank,
)
from captioning.datasets.sheets import SHEET, is_sheet, sheet_rows
from captioning.datasets.sidecars import SIDECARS, sidecar_rows

EMPTY, REJECTED = "empty captions", "captions that are marked as rejected or precanned"
_WORD = re.compile(r"[^\W_]")
MAX_ALIASES = 100  # for one image, where a column numbers its captions


@dataclass(slots=True)
class Entry:
    id: str
    file: str  # as the caption file writes it
    captions: list[str] = field(default_factory=list)
    split: str | None = None
    aliases: Aliases = ()
    picture: str | None = None  # the digest of one that lies inside the caption file


@dataclass(frozen=True)
class CaptionFile:
    path: Path  # a folder, where each picture has a text file
    layout: str
    entries: list[Entry]
    left_out: dict[str, list[str]]  # reason: names or places
    emptied: list[Entry] = field(default_factory=list)  # images whose captions were all left out
    cleaned: Cleaner = field(default_factory=Cleaner)
    options: ReadOptions = AS_USUAL  # that it was read with

    @property
    def folder(self) -> Path:
        """What its names are relative to."""
        return self.path if self.layout == SIDECARS else self.path.parent

    @property
    def has_pictures(self) -> bool:
        return self.entries[0].picture is not None


def folder_rows(folder: Folder, reading: Reading, options: ReadOptions) -> Iterator[CaptionRecord]:
    root = folder.root
    rows = list(
        sidecar_rows(
            folder.files(), lambda name: read_text(root / name), f"{root}/", reading, options
        )
    )
    if not rows:
        raise NotCaptions(f"no picture under {root} has a text file of its name")
    yield from rows


def read_rows(
    path: Path, reading: Reading = Reading.NAMED, options: ReadOptions = AS_USUAL
) -> tuple[str, Iterator[CaptionRecord]]:
    """The name of the layout, and its rows."""
    if path.is_dir():
        folder = Folder(path)
        if tables := [
            path / name for name in packed.shard_names(folder) if not packed.is_tar(Path(name))
        ]:
            return packed.ARROW, (
                row for table in tables for row in packed.table_rows(table, reading, options)
            )
        return SIDECARS, folder_rows(folder, reading, options)
    if packed.is_tar(path):
        return packed.TAR, packed.tar_rows(path, reading, options)
    if packed.is_packed(path):
        layout = packed.ARROW if packed.is_arrow(path) else packed.PARQUET
        return layout, packed.table_rows(path, reading, options)
    if is_sheet(path):
        return SHEET, sheet_rows(path, reading, options)
    require(
        path.suffix.lower() not in (".zip", ".gz"),
        f"{path}: a {path.suffix} file is not read: unpack it",
    )
    text = read_text(path)
    if not text or text.isspace():
        raise NotCaptions(f"{path} is empty")
    if "\0" in text[:2]:
        raise NotCaptions(f"{path}: not UTF-8 text; save it as UTF-8")
    return (read_document if is_json(text, path) else read_table)(text, path, reading, options)


@lru_cache(64)
def _part(name: str) -> str | None:
    """`val2014` and `qual_dev` are `val`. Another name stays as it is. None for a mistyped one."""
    if len(parts := {PARTS[word] for word in re.findall("[a-z]+", name) if word in PARTS}) == 1:
        return parts.pop()
    return (
        None if any(sorted(name) == sorted(part) or part[:-1] == name for part in PARTS) else name
    )


def _split(row: CaptionRecord) -> str | None:
    if not (name := "" if is_blank(row.split) else str(row.split).strip().lower()):
        return None
    if (part := _part(name)) is None:
        raise CaptioningError(f"{row.place}: the split is {name!r:.40}, not train, val or test")
    return part


def read_caption_file(
    path: Path,
    reading: Reading = Reading.NAMED,
    scoring: bool = False,
    options: ReadOptions = AS_USUAL,
) -> CaptionFile:
    return collect_rows(path, *read_rows(path, reading, options), scoring, options)


def _unknown(layout: str) -> str:
    if layout == COCO:
        return "captions for an id that the list of images lacks"
    return "captions that have no picture"


def collect_rows(
    path: Path,
    layout: str,
    rows: Iterable[CaptionRecord],
    scoring: bool = False,
    options: ReadOptions = AS_USUAL,
) -> CaptionFile:
    """References for `scoring` need no picture and no split."""
    entries: dict[str, Entry] = {}
    left_out: dict[str, list[str]] = {}
    thinned: set[str] = set()
    clean = Cleaner(options.raw)

    def leave_out(reason: str, name: str) -> None:
        name = name.replace(f"{path}, ", f"{path.name}, ").removeprefix(f"{path}/")
        left_out.setdefault(reason, []).append(name)

    for row in rows:
        by_id = scoring and layout in (COCO, KARPATHY)
        if row.file is None and not by_id:
            leave_out(_unknown(layout), row.place)
            continue
        file = row.file or row.id
        key = image_id(row.id if by_id else file)
        entry = entries.get(key) or entries.setdefault(
            key, Entry(row.id, file, picture=row.picture)
        )
        if entry.picture != row.picture:
            raise CaptioningError(f"{row.place}: another picture is called {file} too")
        if row.aliases and len(entry.aliases) < MAX_ALIASES:
            entry.aliases = tuple(dict.fromkeys((*entry.aliases, *row.aliases)))
        if not scoring and (split := _split(row)):
            require(
                entry.split in (None, split),
                f"{row.place}: {row.file} is in {split} here, but in {entry.split} above",
            )
            entry.split = split
        for value in row.texts or (
            [] if layout in (COCO, KARPATHY, SIDECARS, packed.TAR) else [None]
        ):
            rejected = row.rejected or isinstance(value, Rejected)
            text = "" if rejected or is_blank(value) else clean(value, row.place)
            if _WORD.search(text):
                entry.captions.append(text)
            else:
                leave_out(REJECTED if rejected else EMPTY, row.place)
                thinned.add(key)
    kept, emptied = [], []
    for key, entry in entries.items():
        if re.search(rf"{PICTURE}\.\d+$", entry.file, re.IGNORECASE):  # Flickr8k has one
            leave_out("captioned names that are no picture's", entry.file)
        elif is_other_format(entry.file) and not entry.captions:
            leave_out("pictures in a format that is not read", entry.file)
        elif entry.captions:
            kept.append(entry)
        else:
            leave_out("images with no caption", entry.file)
            emptied += [entry] if key in thinned else []
    if not entries and path.suffix.lower() == ".txt":  # "photo, text, outdoors" was no header
        raise NotCaptions(f"{path} has no caption")
    require(kept, f"{path} has no caption")
    return CaptionFile(path, layout, kept, left_out, emptied, clean, options)
