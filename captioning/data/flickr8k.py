"""Flickr8k (Hodosh, Young and Hockenmaier 2013): the token file and the three official lists."""

import csv
import re
from collections import defaultdict
from pathlib import Path

from captioning.data.dataset import Example
from captioning.data.folders import Folder, Loaded
from captioning.errors import CaptioningError, require, some
from captioning.textfiles import read_lines

ARCHIVES = (
    "http://nlp.cs.illinois.edu/HockenmaierGroup/Framing_Image_Description/Flickr8k_text.zip",
    "http://nlp.cs.illinois.edu/HockenmaierGroup/Framing_Image_Description/Flickr8k_Dataset.zip",
)
CAPTIONS = "Flickr8k.token.txt"
LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}
_ROW = re.compile(r"(?P<name>[^\t]+?)#\d+(?:[\s,;|]+(?P<text>[^\t]*))?")


def read_token_file(path: Path, loaded: Loaded) -> dict[str, list[str]]:
    captions = defaultdict(list)
    for number, line in read_lines(path):
        if line.startswith('"'):  # a spreadsheet quoted every field
            line = "\t".join(next(csv.reader([line], delimiter="\t")))
        row = _ROW.fullmatch(line)
        if row is None:
            raise CaptioningError(
                f"{path}, line {number}: expected an image's name, '#', a number, a tab and a "
                f"caption with no tab in it, not {line[:60]!r}"
            )
        if row["text"]:
            captions[row["name"].strip().lower()].append(row["text"])
        else:
            loaded.leave_out("empty captions", f"{path.name}, line {number}")
    return captions


def read_flickr8k(root: Path) -> Loaded:
    folder, loaded = Folder(root), Loaded()
    captions = read_token_file(folder.need(CAPTIONS), loaded)
    parts: dict[str, str] = {}
    for part, list_name in LISTS.items():
        path = folder.need(list_name)
        for number, line in read_lines(path):
            name, place = line.lower(), f"{path}, line {number}: {line}"
            require(name in captions, f"{place} has no caption in {CAPTIONS}")
            require(
                parts.setdefault(name, part) == part, f"{place} is in the {parts[name]} list too"
            )
    files = {name: folder.find(name) for name in captions}
    missing = [name for name in parts if files[name] is None]
    require(not missing, f"{root} lacks {len(missing)} of the listed images: {some(missing)}")
    for name, file in files.items():
        if file is None:
            loaded.leave_out("captioned images that are in no list and have no file", name)
        else:
            source = "train" if parts.get(name) == "train" else "test"
            example = Example(Path(file).name, file, captions[name], parts.get(name), source)
            loaded.examples.append(example)
    return loaded
