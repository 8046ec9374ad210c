"""Step 1 of reading captions: open a file as rows, with one reader for each file format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from captioning.base.errors import require
from captioning.base.textfiles import read_text
from captioning.datasets.folders import Folder
from captioning.datasets.formats import arrow, delimited, json_files, tar, text_files, workbooks
from captioning.datasets.formats.opened import OpenedFile
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.rows import NotCaptions

# The file name endings of the formats that hold only text, and of those that may hold pictures.
TEXT_ENDINGS = (".json", *json_files.LINES, ".csv", ".tsv", ".txt", ".token", *workbooks.ENDINGS)
SHARD_ENDINGS = (*arrow.ENDINGS, *tar.ENDINGS)


def is_shard(path: Path) -> bool:
    """Whether this is a Parquet, Arrow or tar file, which may hold pictures with their captions."""
    return path.name.lower().endswith(SHARD_ENDINGS)


def shards_in(folder: Folder) -> list[Path]:
    """The folder's shards, without the cache files that `datasets` writes in `map` and `filter`."""
    paths = (folder.root / name for name in folder.files())
    return [path for path in paths if is_shard(path) and not path.match("cache-*.arrow")]


def pictures_in(shard: Path) -> Iterator[bytes]:
    """The bytes of each picture that is stored in a shard."""
    return tar.pictures_in(shard) if tar.is_tar(shard) else arrow.pictures_in(shard)


def open_file(path: Path, chooser: KeyChooser) -> OpenedFile:
    """Open a caption file, a folder of Arrow or Parquet files, or a folder of text files."""
    if path.is_dir():
        folder = Folder(path)
        tables = [arrow.open_table(p, chooser) for p in shards_in(folder) if not tar.is_tar(p)]
        if tables:
            return replace(tables[0], rows=(row for table in tables for row in table.rows))
        return text_files.open_folder(folder, chooser)
    if is_shard(path):
        return (tar.open_tar if tar.is_tar(path) else arrow.open_table)(path, chooser)
    ending = path.suffix.lower()
    if ending in workbooks.ENDINGS:
        return workbooks.open_workbook(path, chooser)
    require(ending not in (".zip", ".gz"), f"{path}: a {path.suffix} file is not read: unpack it")
    text = read_text(path)
    if not text or text.isspace():
        raise NotCaptions(f"{path} is empty")
    if "\0" in text[:2]:
        raise NotCaptions(f"{path}: not UTF-8 text; save it as UTF-8")
    if json_files.is_json(text, path):
        return json_files.open_json(text, path, chooser)
    return delimited.open_delimited(text, path, chooser)
