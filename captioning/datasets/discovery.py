"""Finds the caption files in a folder, and joins several caption files into one."""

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
from captioning.datasets.caption_files import (
    CaptionedImage,
    CaptionFile,
    group_by_image,
    read_caption_file,
)
from captioning.datasets.folders import Folder
from captioning.datasets.formats import TEXT_ENDINGS, is_shard, shards_in, tar, text_files
from captioning.datasets.formats.opened import TEXT_FILES
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.errors import MissingKey, UnknownLayout
from captioning.datasets.keys.names import FOUND_IN_FOLDER, REFERENCES, FileRole
from captioning.datasets.published import flickr8k
from captioning.datasets.records.cleaning import Cleaner
from captioning.datasets.rows import AS_USUAL, NotCaptions, ReadOptions, parts_named_in

log = logging.getLogger(__name__)

# These files are not opened: COCO's other annotations, which are slow to read; the metadata that
# `datasets` writes beside its Arrow files; and the lock file of an open workbook.
_SKIPPED = re.compile(
    r"(instances|person_keypoints|panoptic|stuff|image_info)_|(state|dataset_(info|dict))\.json|~\$"
)
# A file with one of these endings often holds something else, so skipping it needs no warning.
_OFTEN_NOT_CAPTIONS = (".json", ".tsv", ".txt", ".token")


class _FolderSearch:
    """Tries each kind of caption file in a folder, and remembers why a file was skipped."""

    def __init__(self, folder: Folder, scoring: bool, options: ReadOptions) -> None:
        self.folder, self.scoring, self.names = folder, scoring, folder.files()
        self.options, self.paired = options, text_files.pair_up(self.names)
        self.skipped: dict[Path, NotCaptions] = {}

    def _read(self, path: Path, role: FileRole) -> list[CaptionFile]:
        """Empty if the file holds no captions. A caption file that has a fault is still an error."""
        try:
            if path.suffix.lower() in (".txt", ".tsv"):  # may be notes, or gigabytes of features
                try:
                    read_text(path)
                except CaptioningError as error:
                    raise NotCaptions(str(error)) from None
            found = read_caption_file(path, role, self.scoring, self.options)
        except NotCaptions as error:
            self.skipped[path] = error
            return []
        self.skipped.pop(path, None)
        return [found]

    def documents(self, role: FileRole) -> list[CaptionFile]:
        """The JSON files, text tables and workbooks that hold captions."""
        found: list[CaptionFile] = []
        for name in self.names:
            path = self.folder.root / name
            if path.suffix.lower() not in TEXT_ENDINGS or _SKIPPED.match(path.name.lower()):
                continue
            if name not in self.paired:
                found += self._read(path, role)
                continue
            with suppress(CaptioningError):  # train.txt may be a table, even beside train.jpg
                file = read_caption_file(path, FOUND_IN_FOLDER, self.scoring, self.options)
                if len(file.entries) > 1 or bare(file.entries[0].file) == bare(path.stem):
                    found.append(file)
        return found

    def shards(self, with_pictures: bool) -> list[CaptionFile]:
        found = [file for path in shards_in(self.folder) for file in self._read(path, REFERENCES)]
        # Beside its shards or folders, img2dataset writes Parquet files of the same captions.
        return [file for file in found if file.has_pictures == with_pictures]

    def text_per_picture(self) -> list[CaptionFile]:
        try:
            opened = text_files.open_folder(self.folder, KeyChooser(REFERENCES, self.options))
            return [group_by_image(self.folder.root, opened, self.options, self.scoring)]
        except NotCaptions as error:
            if isinstance(error, UnknownLayout):
                self.skipped[self.folder.root] = error
            return []

    def error(self) -> CaptioningError:
        """Says that nothing was found. If some file has records, suggests the options to read it."""
        fault, errors = f"there is no caption file under {self.folder.root}", self.skipped.values()
        if unknown := [e for e in errors if isinstance(e, UnknownLayout) and (e.flags or e.wrong)]:
            # A file that has the user's caption key is the closest to being readable.
            key = self.options.caption_key
            best = min(unknown, key=lambda e: (not isinstance(e, MissingKey), e.wrong == key))
            return type(best)(f"{fault}\n{best.fault}", best.flags, best.advice, best.wrong)
        return CaptioningError(fault + "".join(f"\n  {why}" for why in list(errors)[:5]))

    def warn_of_unread(self, found: Sequence[CaptionFile]) -> None:
        for path, why in self.skipped.items():
            is_likely = path.is_file() and path.suffix.lower() not in _OFTEN_NOT_CAPTIONS
            if is_likely or "UTF-8" in str(why):
                log.warning("passed over: %s", str(why).partition(". These keys")[0])
        root, read = self.folder.root, {file.path for file in found}
        others = [root / name for name in self.paired if name.lower().endswith(".txt")]
        others += [] if any(map(is_shard, read)) else shards_in(self.folder)
        unread = [p.relative_to(root) for p in others if p not in read and p not in self.skipped]
        if unread and found[0].layout != TEXT_FILES:
            sources = some(sorted(read), 2), some(unread, 2)
            log.warning("captions come from %s, and not from %s", *sources)


def find_caption_files(
    folder: Folder, scoring: bool = False, options: ReadOptions = AS_USUAL
) -> list[CaptionFile]:
    """The folder's caption files. If it has several kinds, only the most certain kind is read."""
    search = _FolderSearch(folder, scoring, options)
    has_pictures = any(map(is_picture, search.names))
    kinds: list[Callable[[], list[CaptionFile]]] = [
        lambda: [] if has_pictures else search.shards(with_pictures=True),
        lambda: search.documents(FOUND_IN_FOLDER),
        lambda: search.text_per_picture() if has_pictures else [],
        lambda: search.shards(with_pictures=True) if has_pictures else [],
        lambda: search.shards(with_pictures=False),
        lambda: search.documents(REFERENCES),
        lambda: [] if has_pictures else search.text_per_picture(),
    ]
    for kind in kinds:
        if found := kind():
            search.warn_of_unread(found)
            return found
    raise search.error()


def caption_files_at(
    path: Path, scoring: bool = False, options: ReadOptions = AS_USUAL
) -> list[CaptionFile]:
    """Read one caption file, or the caption files of a folder."""
    if path.is_dir():
        if not all(map((folder := Folder(path)).find, flickr8k.FILES)):
            return find_caption_files(folder, scoring, options)
        path = folder.need(flickr8k.CAPTIONS)  # Flickr8k also has a token file of lemmas
    return [read_caption_file(path, scoring=scoring, options=options)]


def common_folder(files: Sequence[CaptionFile]) -> str:
    return os.path.commonpath([file.path.absolute().parent for file in files])


def parts_by_name(files: Sequence[CaptionFile]) -> list[str | None]:
    """Each file's part of the split, if every name gives one, as train.csv and test/a.jsonl do."""
    top = common_folder(files)
    named = [parts_named_in(os.path.relpath(file.path, top).lower()) for file in files]
    told = len(files) > 1 and all(len(parts) == 1 for parts in named)
    return [min(parts) if told else None for parts in named]


def distinct_names(files: Sequence[CaptionFile]) -> dict[tuple[Path, str], str]:
    """A unique name for each image, under its caption file and its name in that file.

    If several shards or folders each have a 0001.jpg, the shard's or folder's name is put in front.
    """
    top = common_folder(files)
    homes: dict[str, dict[object, str]] = defaultdict(dict)  # name: {image: its shard or folder}
    images = {}
    for file, part in zip(files, parts_by_name(files), strict=True):
        home = Path(os.path.relpath(file.path if is_shard(file.path) else file.folder, top))
        shown = home.as_posix().removesuffix(tar.full_ending(home) if is_shard(file.path) else "")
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
    """Join several caption files into one, for commands that need no pictures."""
    if len(files) == 1:
        return files[0]
    names, left_out = distinct_names(files), defaultdict[str, list[str]](list)
    found: dict[str, tuple[Path, CaptionedImage]] = {}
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
    return replace(
        files[0],
        path=path,
        entries=[entry for _, entry in found.values() if entry.captions],
        emptied=[entry for _, entry in found.values() if not entry.captions],
        left_out=dict(left_out),
        cleaned=cleaned_in(files),
    )
