"""The pictures that `captioning caption` is to caption, each with its id in the results."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from captioning.base.errors import require, some
from captioning.base.names import bare, image_id, is_picture
from captioning.datasets.caption_files import read_caption_file, unique_ids
from captioning.datasets.folders import Folder
from captioning.datasets.formats import TEXT_ENDINGS, arrow
from captioning.datasets.own import Pictures
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.exported.given import list_pictures

log = logging.getLogger(__name__)

# Any other file is taken for a picture, whatever its name, unless `--images` is given.
CAPTION_FILES = (*TEXT_ENDINGS, *arrow.ENDINGS)

type ImageId = int | str


def result_ids(paths: Sequence[Path], numbered: bool) -> list[ImageId]:
    """Each picture's id in the results: COCO's number or the file name, or paths if names repeat."""

    def one(path: Path) -> ImageId:
        coco = re.fullmatch(r"(coco_[a-z]+\d{4}_)?\d{12}", path.stem, re.IGNORECASE)
        name = bare(path.name)
        return int(name) if (coco or numbered) and name.isdecimal() else path.name

    ids = list(map(one, paths))
    if len(set(map(image_id, ids))) == len(ids):
        return ids
    top = os.path.commonpath([path.absolute().parent for path in paths])
    return [path.absolute().relative_to(top).as_posix() for path in paths]


@dataclass(frozen=True)
class Listed:
    paths: list[Path]
    given_ids: list[ImageId] | None = None  # the ids in the caption file, if one was given
    missing: list[str] = field(
        default_factory=list
    )  # the caption file's pictures that were not found

    def ids(self, numbered: bool) -> list[ImageId]:
        return self.given_ids or result_ids(self.paths, numbered)


def _in_caption_file(path: Path, images: Path | None, reading: ReadOptions) -> Listed:
    require(path.exists(), f"{path} does not exist")
    require(images is None or images.is_dir(), f"--images: {images} is not a folder")
    file = read_caption_file(path, scoring=True, options=reading)
    require(
        not file.has_pictures,
        f"the pictures lie inside {path}: unpack them with `captioning init DIR --data {path}`",
    )
    for reason, places in file.left_out.items():
        log.warning("left out %s (%d): %s", reason, len(places), some(places))
    pictures, beside = Pictures(Folder(images or file.folder)), file.folder.resolve()
    names = unique_ids(file.entries)
    numbers = all(re.fullmatch("[0-9]{1,15}", name) for name in names)  # as COCO's tools expect
    paths, ids, missing = [], list[ImageId](), []
    for name, entry in zip(names, file.entries, strict=True):
        if found := pictures.find(entry.file, beside):
            paths.append(pictures.root / found)
            ids.append(int(name) if numbers else name)
        else:
            missing.append(entry.file)
    require(
        paths,
        f"none of the pictures that {path} names ({some(missing, 2)}) is under {pictures.root}: "
        "give their folder as --images",
    )
    return Listed(paths, ids, missing)


def list_named(
    given: Sequence[Path], images: Path | None, reading: ReadOptions = AS_USUAL
) -> Listed:
    """List the pictures in the given files and folders, or those that one caption file names."""
    if images is None and not any(p.suffix.lower() in CAPTION_FILES and p.is_file() for p in given):
        return Listed(list(dict.fromkeys(Path(str(p.source)) for p in list_pictures(given))))
    require(
        len(given) == 1 and not is_picture(given[0].name),
        f"give pictures and folders, or one caption file and --images, not {some(given, 3)}",
    )
    return _in_caption_file(given[0], images, reading)
