"""A user's caption file in any of the usual layouts, and the ones that a folder holds."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, image_id
from captioning.base.textfiles import read_text
from captioning.datasets.delimited import read_table
from captioning.datasets.documents import COCO, KARPATHY, is_json, read_document
from captioning.datasets.folders import Folder
from captioning.datasets.rows import NotCaptions, Row, clean_caption

log = logging.getLogger(__name__)

ENDINGS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".token")
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    "restval": "restval",  # Karpathy's name for the part of COCO's val2014 that is trained on
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# COCO's other annotations, which take long to read only to be passed over.
_OTHER = re.compile(r"(instances|person_keypoints|panoptic|stuff|image_info)_")


@dataclass
class Entry:
    id: str
    file: str  # as the caption file writes it
    captions: list[str] = field(default_factory=list)
    split: str | None = None


@dataclass(frozen=True)
class CaptionFile:
    path: Path
    layout: str
    entries: list[Entry]
    left_out: dict[str, list[str]]  # reason: names or places


def read_rows(path: Path) -> tuple[str, Iterator[Row]]:
    text = read_text(path)
    if not text or text.isspace():
        raise NotCaptions(f"{path} is empty")
    if "\0" in text[:2]:
        raise NotCaptions(f"{path}: not UTF-8 text; save it as UTF-8")
    return read_document(text, path) if is_json(text, path) else read_table(text, path)


def _split(row: Row) -> str | None:
    name = "" if row.split is None else str(row.split).strip().lower()
    if name and name not in PARTS:
        raise CaptioningError(f"{row.place}: the split is {name!r:.40}, not train, val or test")
    return PARTS.get(name)


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))  # as pandas writes it


def read_caption_file(path: Path) -> CaptionFile:
    return collect_rows(path, *read_rows(path))


def collect_rows(path: Path, layout: str, rows: Iterator[Row]) -> CaptionFile:
    entries: dict[str, Entry] = {}
    left_out: dict[str, list[str]] = {}

    def leave_out(reason: str, name: str) -> None:
        left_out.setdefault(reason, []).append(name.replace(f"{path}, ", f"{path.name}, "))

    for row in rows:
        if row.file is None:
            leave_out("captions for an id that the list of images lacks", row.place)
            continue
        entry = entries.setdefault(image_id(row.file), Entry(row.id, row.file))
        if split := _split(row):
            require(
                entry.split in (None, split),
                f"{row.place}: {row.file} is in {split} here, but in {entry.split} above",
            )
            entry.split = split
        for value in row.texts or ([] if layout in (COCO, KARPATHY) else [None]):
            text = "" if _is_blank(value) else clean_caption(value, row.place)
            if re.search(r"[^\W_]", text):
                entry.captions.append(text)
            else:
                leave_out("empty captions", row.place)
    kept = []
    for entry in entries.values():
        if re.search(rf"{PICTURE}\.\d+$", entry.file, re.IGNORECASE):  # Flickr8k has one
            leave_out("captioned names that are no picture's", entry.file)
        elif entry.captions:
            kept.append(entry)
        else:
            leave_out("images with no caption", entry.file)
    require(kept, f"{path} has no caption")
    return CaptionFile(path, layout, kept, left_out)


def candidates(folder: Folder) -> list[Path]:
    paths = [folder.root / name for name in folder.files()]
    return [p for p in paths if p.suffix.lower() in ENDINGS and not _OTHER.match(p.name.lower())]


def find_caption_files(folder: Folder) -> list[CaptionFile]:
    """Every caption file under the folder. One with a fault is an error, and is not passed over."""
    found, others = [], []
    for path in candidates(folder):
        try:
            if path.suffix.lower() in (".txt", ".tsv"):  # may be notes, or gigabytes of features
                try:
                    read_text(path)
                except CaptioningError as error:
                    log.warning("passed over: %s", error)
                    raise NotCaptions(str(error)) from None
            found.append(read_caption_file(path))
        except NotCaptions as error:
            if path.suffix.lower() in (".csv", ".jsonl"):
                log.warning("passed over: %s", error)
            others.append(f"\n  {error}")
    require(found, f"there is no caption file under {folder.root}{''.join(others[:5])}")
    return found
