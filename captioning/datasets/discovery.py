"""The caption files that a folder holds, and one name for each of their images."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from captioning.base.errors import CaptioningError, require, some
from captioning.base.names import bare, image_id, is_picture
from captioning.base.textfiles import read_text
from captioning.datasets import flickr8k
from captioning.datasets.caption_files import (
    CaptionFile,
    Entry,
    collect_rows,
    folder_rows,
    read_caption_file,
)
from captioning.datasets.cleaning import Cleaner
from captioning.datasets.documents import LINES
from captioning.datasets.folders import Folder
from captioning.datasets.keys import MissingKey, UnknownLayout
from captioning.datasets.packed import TARS, is_packed, shard_names
from captioning.datasets.rows import AS_USUAL, PARTS, NotCaptions, Reading, ReadOptions
from captioning.datasets.sheets import SHEETS
from captioning.datasets.sidecars import SIDECARS, pair_up

log = logging.getLogger(__name__)

ENDINGS = (".json", *LINES, ".csv", ".tsv", ".txt", ".token", *SHEETS)
# COCO's other annotations, which take long to read only to be passed over; what `datasets`
# writes beside its Arrow files; and the lock file of a workbook that is open.
_OTHER = re.compile(
    r"(instances|person_keypoints|panoptic|stuff|image_info)_|(state|dataset_(info|dict))\.json|~\$"
)


class _Search:
    def __init__(self, folder: Folder, scoring: bool, options: ReadOptions) -> None:
        self.folder, self.scoring, self.names = folder, scoring, folder.files()
        self.options, self.paired = options, pair_up(self.names)
        self.refused: dict[Path, NotCaptions] = {}

    def _read(self, path: Path, reading: Reading) -> CaptionFile | None:
        """A caption file with a fault is an error, and is not passed over."""
        try:
            if path.suffix.lower() in (".txt", ".tsv"):  # may be notes, or gigabytes of features
                try:
                    read_text(path)
                except CaptioningError as error:
                    raise NotCaptions(str(error)) from None
            found = read_caption_file(path, reading, self.scoring, self.options)
        except NotCaptions as error:
            self.refused[path] = error
            return None
        self.refused.pop(path, None)
        return found

    def texts(self, reading: Reading) -> list[CaptionFile]:
        found: list[CaptionFile] = []
        for name in self.names:
            path = self.folder.root / name
            if path.suffix.lower() not in ENDINGS or _OTHER.match(path.name.lower()):
                continue
            if name not in self.paired:
                found += filter(None, [self._read(path, reading)])
                continue
            with suppress(CaptioningError):  # train.txt may be a list, beside a picture of a train
                file = read_caption_file(path, Reading.FOUND, self.scoring, self.options)
                if len(file.entries) > 1 or bare(file.entries[0].file) == bare(path.stem):
                    found.append(file)
        return found

    def shards(self, with_pictures: bool) -> list[CaptionFile]:
        paths = (self.folder.root / name for name in shard_names(self.folder))
        found = [file for path in paths if (file := self._read(path, Reading.NAMED))]
        # Beside its shards or folders, img2dataset writes Parquet files of the same captions.
        return [file for file in found if file.has_pictures == with_pictures]

    def sidecars(self) -> list[CaptionFile]:
        rows = folder_rows(self.folder, Reading.NAMED, self.options)
        try:
            return [collect_rows(self.folder.root, SIDECARS, rows, self.scoring, self.options)]
        except UnknownLayout as error:
            self.refused[self.folder.root] = error
        except NotCaptions:
            pass
        return []

    def fault(self) -> CaptioningError:
        """With the options that would read a file, if there is one that has records."""
        fault, errors = f"there is no caption file under {self.folder.root}", self.refused.values()
        if unknown := [
            error
            for error in errors
            if isinstance(error, UnknownLayout) and (error.flags or error.wrong)
        ]:
            # A file that has the caption's key lacks the least.
            best = min(
                unknown,
                key=lambda e: (not isinstance(e, MissingKey), e.wrong == self.options.caption_key),
            )
            return type(best)(f"{fault}\n{best.fault}", best.flags, best.advice, best.wrong)
        return CaptioningError(fault + "".join(f"\n  {why}" for why in list(errors)[:5]))


def find_caption_files(
    folder: Folder, scoring: bool = False, options: ReadOptions = AS_USUAL
) -> list[CaptionFile]:
    """Those of the first kind that the folder has, from the surest kind to the least sure."""
    search = _Search(folder, scoring, options)
    loose = any(map(is_picture, search.names))
    kinds: list[Callable[[], list[CaptionFile]]] = [
        lambda: [] if loose else search.shards(True),
        lambda: search.texts(Reading.FOUND),
        lambda: search.sidecars() if loose else [],
        lambda: search.shards(True) if loose else [],
        lambda: search.shards(False),
        lambda: search.texts(Reading.NAMED),
        lambda: [] if loose else search.sidecars(),
    ]
    found: list[CaptionFile] = next(filter(None, (kind() for kind in kinds)), [])
    if not found:
        raise search.fault()
    for path, why in search.refused.items():
        if (
            is_packed(path)
            or path.suffix.lower() in (".csv", *LINES, *SHEETS)
            or "UTF-8" in str(why)
        ):
            log.warning("passed over: %s", str(why).partition(". These keys")[0])
    read = {file.path for file in found}
    unread = [name for name in search.paired if name.lower().endswith(".txt")]
    unread += [] if any(map(is_packed, read)) else shard_names(folder)
    unread = [name for name in unread if folder.root / name not in read | search.refused.keys()]
    if unread and found[0].layout != SIDECARS:
        log.warning(
            "captions come from %s, and not from %s", some(sorted(read), 2), some(unread, 2)
        )
    return found


def caption_files_at(
    path: Path, scoring: bool = False, options: ReadOptions = AS_USUAL
) -> list[CaptionFile]:
    """A file, or what a folder holds."""
    if not path.is_dir():
        return [read_caption_file(path, scoring=scoring, options=options)]
    folder = Folder(path)
    if all(map(folder.find, flickr8k.FILES)):  # which has a second token file, of lemmas
        return [read_caption_file(folder.need(flickr8k.CAPTIONS), scoring=scoring, options=options)]
    return find_caption_files(folder, scoring, options)


def parts_by_name(files: Sequence[CaptionFile]) -> list[str | None]:
    """As in train.csv, captions_val2017.json or test/metadata.jsonl, if each file's name tells."""
    top = os.path.commonpath([file.path.absolute().parent for file in files])
    parts: list[str | None] = []
    for file in files:
        words = re.findall("[a-z]+", os.path.relpath(file.path, top).lower())
        named = {PARTS[word] for word in words if word in PARTS}
        parts.append(named.pop() if len(named) == 1 else None)
    return parts if len(files) > 1 and all(parts) else [None] * len(files)


def distinct_names(files: Sequence[CaptionFile]) -> dict[tuple[Path, str], str]:
    """By a caption file and its name for an image, a name that no other image has.

    Where shards or folders each have a 0001.jpg of their own, theirs comes before it.
    """
    top = os.path.commonpath([file.path.absolute().parent for file in files])
    homes: dict[str, dict[object, str]] = defaultdict(dict)  # for a name: each image, and its home
    images = {}
    for file, part in zip(files, parts_by_name(files), strict=True):
        home = Path(os.path.relpath(file.path if is_packed(file.path) else file.folder, top))
        ending = next((e for e in TARS if home.name.lower().endswith(e)), home.suffix)
        shown = home.as_posix().removesuffix(ending if is_packed(file.path) else "")
        for entry in (*file.entries, *file.emptied):
            image = (entry.picture, entry.split or part) if entry.picture else file.folder
            homes[image_id(entry.file)].setdefault(image, shown)
            images[file.path, entry.file] = image
    return {
        (path, name): f"{own[image]}/{name}" if len(own := homes[image_id(name)]) > 1 else name
        for (path, name), image in images.items()
    }


def cleaned_in(files: Sequence[CaptionFile]) -> Cleaner:
    total = Cleaner()
    for file in files:
        total.add(file.cleaned)
    return total


def joined(path: Path, files: Sequence[CaptionFile]) -> CaptionFile:
    """Several caption files as one, for those who need no pictures."""
    if len(files) == 1:
        return files[0]
    names, left_out = distinct_names(files), defaultdict[str, list[str]](list)
    found: dict[str, tuple[Path, Entry]] = {}
    for file, part in zip(files, parts_by_name(files), strict=True):
        for reason, places in file.left_out.items():
            left_out[reason] += places
        for entry in (*file.entries, *file.emptied):
            name = names[file.path, entry.file]
            new = replace(entry, file=name, captions=[], split=entry.split or part)
            first, kept = found.setdefault(image_id(name), (file.path, new))
            require(
                first == file.path or entry.picture,
                f"both {first} and {file.path} have captions for {name}: name one of the files",
            )
            kept.captions += entry.captions
    entries = [entry for _, entry in found.values()]
    kept_entries, emptied = (
        [e for e in entries if e.captions],
        [e for e in entries if not e.captions],
    )
    return CaptionFile(
        path,
        files[0].layout,
        kept_entries,
        dict(left_out),
        emptied,
        cleaned_in(files),
        files[0].options,
    )
