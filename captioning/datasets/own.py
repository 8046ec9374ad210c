"""A user's own data set: caption files, the pictures that they name, and a split."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from pathlib import Path

from captioning.base.errors import require, some
from captioning.base.files import digest
from captioning.base.names import bare, folded, image_id, is_other_format, is_picture
from captioning.base.plugins import is_plugin
from captioning.datasets.caption_files import (
    CaptionedImage,
    CaptionFile,
    read_caption_file,
    unique_ids,
)
from captioning.datasets.copies import copies_among, find_copies
from captioning.datasets.dataset import Example
from captioning.datasets.discovery import (
    cleaned_in,
    distinct_names,
    find_caption_files,
    parts_by_name,
)
from captioning.datasets.folders import Folder, Loaded
from captioning.datasets.formats.opened import TEXT_FILES
from captioning.datasets.location import PrepareConfig
from captioning.datasets.oddities import require_trainable
from captioning.datasets.plugin import read_by_plugin
from captioning.datasets.rows import PARTS
from captioning.datasets.thumbnails import read_thumbnails, thumbnails_at

log = logging.getLogger(__name__)

LEAST = 2  # images in each part of a split, since CIDEr needs two


class Pictures:
    """Finds a picture in a folder, from the path, name or number that a caption file gives."""

    def __init__(self, folder: Folder) -> None:
        self.root = folder.root
        self._files = defaultdict(list)
        for file in folder.files():
            self._files[bare(file)].append(file)

    def others(self, used: Collection[str]) -> list[str]:
        files = (file for same in self._files.values() for file in same if file not in used)
        return [file for file in files if is_picture(file) or is_other_format(file)]

    def find(self, name: str, beside: Path) -> str | None:
        """If several files have the name, choose the file whose folders match the name's best."""
        wanted = folded(name).split("/")
        found = self._files.get(bare(name), [])
        same = [file for file in found if folded(file).rpartition("/")[2] == wanted[-1]]
        found = same if same or is_picture(name) else list(filter(is_picture, found))
        if len(found) > 1:
            exact = os.path.normpath(beside / name.replace("\\", "/"))
            root = self.root.resolve()

            def agreement(file: str) -> tuple[bool, int]:
                folders = map(eq, folded(file).split("/")[-2::-1], wanted[-2::-1])
                return str(root / file) == exact, len(list(takewhile(bool, folders)))

            best = max(map(agreement, found))
            found = [file for file in found if agreement(file) == best]
        require(
            len(found) < 2,
            f"{self.root} has more than one {name} ({some(found)}): keep one, or name its folder "
            "as --images",
        )
        return found[0] if found else None


def gather(files: Sequence[CaptionFile], pictures: Pictures | None) -> Loaded:
    """Make one example for each picture. Its `part` is the split that the caption files give."""
    loaded = Loaded(cleaned=cleaned_in(files))
    shards = distinct_names(files) if files[0].has_pictures else {}
    found: dict[str, tuple[Path, CaptionedImage]] = {}
    for file, part in zip(files, parts_by_name(files), strict=True):
        for reason, names in file.left_out.items():
            loaded.left_out.setdefault(reason, []).extend(names)
        beside = file.folder.resolve()
        for entry in file.entries:
            name: str | None = shards.get((file.path, entry.file), entry.file)
            name = pictures.find(entry.file, beside) if pictures else name
            if name is None:
                loaded.leave_out("captioned images that have no file", entry.file)
                continue
            split = entry.split or part
            path, kept = found.setdefault(
                name, (file.path, CaptionedImage(entry.id, name, [], split))
            )
            require(
                path == file.path or entry.picture,
                f"both {path} and {file.path} have captions for {name}: give one file as --data, "
                "or list those to use in prepare.captions",
            )
            require(kept.split == split, f"{path}: {name} is in both {kept.split} and {split}")
            kept.captions += entry.captions
            loaded.origins[file.path, image_id(entry.file)] = name
    entries = [entry for _, entry in found.values()]
    if pictures:
        require(
            entries,
            f"none of the pictures that {files[0].path} names, such as {files[0].entries[0].file}, "
            f"is under {pictures.root}: give their folder as --images, or as prepare.path",
        )
        # With a text file for each picture, uncaptioned pictures are already in `left_out`.
        if files[0].layout != TEXT_FILES and (others := pictures.others(found)):
            log.warning("pictures with no caption are not used (%d): %s", len(others), some(others))
    loaded.examples = [
        Example(own_id, entry.file, entry.captions, entry.split, "")
        for own_id, entry in zip(unique_ids(entries), entries, strict=True)
    ]
    return loaded


def draw_parts(
    examples: Sequence[Example], groups: Sequence[int], config: PrepareConfig
) -> list[Example]:
    """Keep the given parts of the split, and draw any missing part from the training images.

    `groups` gives all copies of a picture the same number, and copies are drawn together.
    """
    parts = [example.part if example.part in PARTS else None for example in examples]
    if "train" not in parts:
        if any(parts):
            log.warning("the given split has no training images, so a new one is drawn")
        parts = ["train"] * len(parts)
    members = defaultdict(list)
    for row, group in enumerate(groups):
        members[group].append(row)
    mixed = [rows for rows in members.values() if len({parts[row] for row in rows}) > 1]
    if mixed:
        names = (" = ".join(examples[row].file for row in rows) for rows in mixed)
        log.warning(
            "the given split has copies of a picture in different parts. Only the copies in the "
            "last of train, val and test are used: %s",
            some(names),
        )
    if unlisted := parts.count(None):
        log.warning(
            "the standard split does not use %d images that are not in train, val or test", unlisted
        )
    # Sort by a hash of the name, so that neither the order of the rows nor new images reshuffle the rest.
    pool = sorted(
        (rows for rows in members.values() if all(parts[row] == "train" for row in rows)),
        key=lambda rows: digest([config.seed, min(bare(examples[row].file) for row in rows)]),
    )
    for part, share, end in (("test", config.test, 0), ("val", config.val, -1)):
        wanted = 0 if part in parts else max(LEAST, round(share * len(examples)))
        while wanted > 0 and pool:
            for row in pool.pop(end):
                parts[row] = part
                wanted -= 1
    counts = {part: parts.count(part) for part in ("train", "val", "test")}
    require(
        min(counts.values()) >= LEAST,
        f"{len(examples)} images, of which {len(members)} differ, are too few: train, val and test "
        f"need {LEAST} each, and would have {', '.join(map(str, counts.values()))}",
    )
    return [
        replace(
            example,
            part="train" if part == "restval" else part,
            source="train" if part == "train" else "test",
            original=examples[members[group][0]].file,
        )
        for example, part, group in zip(examples, parts, groups, strict=True)
    ]


def pictures_at_hand(loaded: Loaded, root: Path) -> dict[str, Path]:
    """Map each example's name to its picture, if that is under `root` or at the path given."""
    pictures, found = Pictures(Folder(root)), {}
    for (captions, _), name in loaded.origins.items():
        beside = captions.parent.resolve()
        if is_picture(name) and os.path.isfile(beside / name):  # noqa: PTH113  a name may be too long
            found[name] = beside / name
        elif file := pictures.find(name, beside):
            found[name] = root / file
    return found


def split_own(loaded: Loaded, config: PrepareConfig) -> list[Example]:
    """Draw the split, keeping copies together. Pictures are compared even if no stage uses them."""
    require_trainable([example.captions for example in loaded.examples])
    if config.pictures:
        thumbnails = read_thumbnails(Path(config.path), loaded, config.skip_unreadable)
        groups = find_copies(thumbnails, config.duplicate_similarity)
    else:
        paths = pictures_at_hand(loaded, Path(config.path))
        found = dict(zip(paths, thumbnails_at([*paths.values()]), strict=True))
        groups = copies_among(loaded, found, config.duplicate_similarity)
    return draw_parts(loaded.examples, groups, config)


def gather_own(config: PrepareConfig) -> Loaded:
    folder = Folder(Path(config.path))
    files = [read_caption_file(Path(name), options=config.reading) for name in config.captions]
    if is_plugin(config.dataset):
        files = [read_by_plugin(config.dataset, folder.root, config.reading)]
    files = files or find_caption_files(folder, options=config.reading)
    require(
        not (config.pictures and files[0].has_pictures),
        f"the pictures lie inside {files[0].path}: give it to `captioning init --data`, which "
        "unpacks them",
    )
    return gather(files, Pictures(folder) if config.pictures else None)


def read_own(config: PrepareConfig) -> Loaded:
    loaded = gather_own(config)
    loaded.examples = split_own(loaded, config)
    return loaded
