"""Files that hold pictures with their captions: Parquet, Arrow, and tar shards as WebDataset has them."""

import hashlib
import io
import lzma
import re
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from captioning.base.errors import CaptioningError, require
from captioning.base.names import is_picture
from captioning.base.textfiles import decode_text
from captioning.datasets.columns import FILES, IDS, RARE, caption_columns, plain
from captioning.datasets.folders import Folder
from captioning.datasets.keys import steps, unknown_layout
from captioning.datasets.records import Record, record_rows
from captioning.datasets.rows import CaptionRecord, NotCaptions, Reading, ReadOptions, is_blank
from captioning.datasets.sidecars import is_sidecar_name, sidecar_rows

PARQUET, ARROW, TAR = "Parquet", "Arrow", "tar shard"
PARQUETS = (".parquet", ".pq", ".parq")
ARROWS = (".arrow", ".arrows", ".feather", ".ipc")
TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
MAX_PICTURE, MAX_TEXT = 2**28, 2**20  # bytes of one member
BATCH = 64  # rows in memory, with their pictures
# The columns that hold the picture, where several hold bytes.
PICTURES = "image img images picture photo jpg jpeg png webp imagebytes".split()


def is_tar(path: Path) -> bool:
    return path.name.lower().endswith(TARS)


def is_arrow(path: Path) -> bool:
    return path.suffix.lower() in ARROWS


def is_packed(path: Path) -> bool:
    return is_tar(path) or is_arrow(path) or path.suffix.lower() in PARQUETS


def shard_names(folder: Folder) -> list[str]:
    """Without the Arrow files that `datasets` caches in a folder after `map` or `filter`."""
    names = (name for name in folder.files() if is_packed(Path(name)))
    return [name for name in names if not re.search(r"(?:^|/)cache-\w+\.arrow$", name)]


def picture_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def member_name(member: tarfile.TarInfo) -> str:
    return "/".join(part for part in member.name.split("/") if part not in ("", "."))


def members(path: Path) -> Iterator[tuple[str, bytes]]:
    """The plain files that may be pictures or captions. Links and devices are never followed."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = member_name(member)
                require(
                    ".." not in name.replace("\\", "/").split("/"),
                    f"{path} has a member that points outside the archive: {member.name!r}",
                )
                hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
                if hidden or not member.isfile() or not (is_picture(name) or is_sidecar_name(name)):
                    continue
                limit = MAX_PICTURE if is_picture(name) else MAX_TEXT
                if member.size > limit:
                    raise NotCaptions(
                        f"{path}: {name} is larger than the limit of {limit >> 20} MiB for one "
                        "sample's file. If this is a whole data set's archive, unpack it first"
                    )
                yield name, (archive.extractfile(member) or io.BytesIO()).read()
            archive.fileobj.seek(archive.offset)  # tarfile takes a broken header for the end
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is cut short or damaged")
    except (tarfile.TarError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).partition(":\n")[0]
        raise CaptioningError(f"cannot read the tar file {path}: {cause}") from None


def tar_rows(path: Path, reading: Reading, options: ReadOptions) -> Iterator[CaptionRecord]:
    found: dict[str, bytes | str] = {}  # a text's bytes, or a picture's digest
    for name, data in members(path):
        kept = picture_digest(data) if is_picture(name) else data
        require(
            found.setdefault(name, kept) == kept, f"{path} has two different files named {name}"
        )

    def read(name: str) -> str:
        data = found[name]
        assert isinstance(data, bytes)
        return decode_text(data, f"{path}, {name}")

    rows = list(sidecar_rows(list(found), read, f"{path}, ", reading, options))
    if not rows:
        raise NotCaptions(
            f"{path} has no picture with a text of its name, as in 0001.jpg and 0001.txt. If it is "
            "a whole data set's archive, unpack it first"
        )
    for row in rows:
        yield replace(row, picture=str(found[row.file])) if row.file in found else row


@contextmanager
def parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise CaptioningError(f"cannot read the Parquet file {path}: {error}") from None


@contextmanager
def _arrow(path: Path) -> Iterator[pa.RecordBatchReader]:
    """`datasets` writes Arrow's stream format, and Feather is its file format."""
    try:
        with pa.memory_map(str(path)) as source:
            is_file = source.read_at(6, 0) == b"ARROW1"
            yield (
                pa.ipc.open_file(source).read_all().to_reader()
                if is_file
                else pa.ipc.open_stream(source)
            )
    except (pa.ArrowException, OSError) as error:
        raise CaptioningError(f"cannot read the Arrow file {path}: {error}") from None


@contextmanager
def table_batches(path: Path, size: int = BATCH) -> Iterator[pa.RecordBatchReader]:
    if is_arrow(path):
        with _arrow(path) as batches:
            yield batches
    else:
        with parquet(path) as file:
            yield pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(size))


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = kind.value_type
    if pa.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    return "binary" in str(kind)


def _picture_column(schema: pa.Schema, path: Path) -> str | None:
    found = [field.name for field in schema if _holds_bytes(field.type)]
    found = [name for name in found if plain(name) in PICTURES] or found
    require(
        len(found) < 2,
        f"{path}: both {' and '.join(found)} could hold the pictures: call the right one image",
    )
    return found[0] if found else None


def _opened(cell: Any, place: str) -> tuple[bytes | None, str | None]:
    """A picture's bytes and its name, as the `datasets` library stores them."""
    if isinstance(cell, list):
        require(len(cell) < 2, f"{place} has {len(cell)} pictures, and a caption is for one")
        cell = cell[0] if cell else None
    return (
        (cell["bytes"] or None, cell.get("path"))
        if isinstance(cell, dict)
        else (cell or None, None)
    )


def _records(batches: pa.RecordBatchReader) -> Iterator[dict[str, Any]]:
    for batch in batches:
        for start in range(0, len(batch), BATCH):
            yield from batch.slice(start, BATCH).to_pylist()


def _names(records: Sequence[Record], paths: Sequence[str | None]) -> list[str]:
    """The first naming that gives no two pictures one name. Their digests always do."""
    keys = {plain(key): key for key in records[0].values}
    given = [keys[key] for key in (*FILES, *IDS, *RARE) if key in keys and "url" not in key]
    columns = [[record.values[key] for record in records] for key in given]
    files = [each for each in columns if all(isinstance(v, str) and is_picture(v) for v in each)]
    digests = [record.picture for record in records]
    for names in (*files, paths, *columns):
        if any(is_blank(name) or not isinstance(name, str | int) or name == "" for name in names):
            continue
        # A column that numbers the captions would give one picture many names.
        pairs = set(zip(names, digests, strict=True))
        numbers_rows = len(set(digests)) < len(pairs) == len(names)
        if len(pairs) == len(set(names)) and (names is paths or names in files or not numbers_rows):
            return [str(name).strip() for name in names]
    return [f"{digest:.16}" for digest in digests]


def table_rows(path: Path, reading: Reading, options: ReadOptions) -> Iterator[CaptionRecord]:
    records, paths, lacking = [], [], []
    with table_batches(path) as batches:
        schema = batches.schema
        column = _picture_column(schema, path)
        if (
            not options.caption_key
            and reading is not Reading.QUESTIONS
            and not caption_columns(schema.names, str(path), reading)
        ):
            fault = f"{path} has no caption column (such as caption or text)"
            raise unknown_layout(
                _records(batches), fault, reading, options, keyed_by_image=bool(column)
            )
        if column and steps(options.image_key or "")[:1] == (column,):
            options = replace(options, image_key=None)  # the picture brings its own name
        for number, values in enumerate(_records(batches)):
            place = f"{path}, row {number + 1}"
            data, name = _opened(values.pop(column, None) if column else None, place)
            record = Record(place, values, number, (data and picture_digest(data)) or None)
            if column and not data:
                lacking.append((record, name))
            else:
                records.append(record)
                paths.append(name)
    if column and records:
        for record, name in zip(records, _names(records, paths), strict=True):
            record.values["file_name"], old = name, record.values.pop("filename", None)
            if old is not None:
                record.values.setdefault("name", old)
        for record, _ in lacking:  # as img2dataset writes a download that failed
            yield CaptionRecord(record.place, record.place, None, [], source=record.source)
    elif column:  # the pictures are files
        records = [replace(r, values={"image": name, **r.values}) for r, name in lacking]
    yield from record_rows(records, reading, options)


def pictures_in(path: Path) -> Iterator[bytes]:
    if is_tar(path):
        yield from (data for name, data in members(path) if is_picture(name))
        return
    with table_batches(path) as batches:
        if column := _picture_column(batches.schema, path):
            cells = (_opened(values[column], str(path))[0] for values in _records(batches))
            yield from filter(None, cells)
