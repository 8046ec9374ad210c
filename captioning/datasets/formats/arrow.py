"""Parquet and Arrow tables, which may hold the pictures too, as the `datasets` library writes them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from captioning.base.errors import CaptioningError, require
from captioning.base.names import is_picture
from captioning.datasets.formats.opened import ARROW, PARQUET, OpenedFile, picture_digest
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.names import REFERENCES, plain
from captioning.datasets.keys.paths import steps
from captioning.datasets.rows import Row, is_blank, uncaptioned_row

PARQUETS = (".parquet", ".pq", ".parq")
ENDINGS = (*PARQUETS, ".arrow", ".arrows", ".feather", ".ipc")
BATCH = 64  # rows that are in memory at once, with their pictures
# If several columns hold bytes, the pictures are in the column with one of these names.
PICTURES = "image img images picture photo jpg jpeg png webp imagebytes".split()


def _layout(path: Path) -> str:
    return PARQUET if path.suffix.lower() in PARQUETS else ARROW


@contextmanager
def table_batches(path: Path, size: int = BATCH) -> Iterator[pa.RecordBatchReader]:
    is_parquet = _layout(path) == PARQUET
    try:
        with pq.ParquetFile(path) if is_parquet else pa.memory_map(str(path)) as file:
            if is_parquet:
                yield pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(size))
            elif file.read_at(6, 0) == b"ARROW1":  # Feather; `datasets` writes the stream format
                yield pa.ipc.open_file(file).read_all().to_reader()
            else:
                yield pa.ipc.open_stream(file)
    except (pa.ArrowException, OSError) as error:
        raise CaptioningError(f"cannot read the {_layout(path)} file {path}: {error}") from None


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
        f"{path}: both {' and '.join(found)} could hold the pictures: rename the right column to image",
    )
    return found[0] if found else None


def _bytes_and_path(cell: Any, place: str) -> tuple[bytes | None, str | None]:
    if isinstance(cell, list):
        require(len(cell) < 2, f"{place} has {len(cell)} pictures, but a caption describes one")
        cell = cell[0] if cell else None
    return (cell["bytes"], cell.get("path")) if isinstance(cell, dict) else (cell, None)


def _records(batches: pa.RecordBatchReader) -> Iterator[dict[str, Any]]:
    for batch in batches:
        for start in range(0, len(batch), BATCH):
            yield from batch.slice(start, BATCH).to_pylist()


def _picture_names(rows: Sequence[Row], paths: Sequence[str | None]) -> list[str]:
    """Name the stored pictures by the first column that tells them apart, or else by their digests."""
    keys = {plain(key): key for key in rows[0].values}
    given = [keys[name] for name in REFERENCES.image_names if name in keys and "url" not in name]
    columns = [[row.values[key] for row in rows] for key in given]
    files = [each for each in columns if all(isinstance(v, str) and is_picture(v) for v in each)]
    digests = [row.picture for row in rows]
    for names in (*files, paths, *columns):
        if any(is_blank(name) or not isinstance(name, str | int) or name == "" for name in names):
            continue
        # A column that numbers the captions would give one picture many names.
        pairs = set(zip(names, digests, strict=True))
        numbers_rows = len(set(digests)) < len(pairs) == len(names)
        if len(pairs) == len(set(names)) and (names is paths or names in files or not numbers_rows):
            return [str(name).strip() for name in names]
    return [f"{digest:.16}" for digest in digests]


def pictures_in(path: Path) -> Iterator[bytes]:
    with table_batches(path) as batches:
        if column := _picture_column(batches.schema, path):
            cells = (_bytes_and_path(values[column], str(path))[0] for values in _records(batches))
            yield from filter(None, cells)


def open_table(path: Path, chooser: KeyChooser) -> OpenedFile:
    """Each row's source is its number in the table."""
    rows, paths = [], []
    with table_batches(path) as batches:
        column = _picture_column(batches.schema, path)
        if chooser.caption_keys(batches.schema.names, str(path)) is None:
            fault = f"{path} has no caption column (such as caption or text)"
            raise chooser.error(_records(batches), fault, image_is_known=bool(column))
        for number, values in enumerate(_records(batches)):
            place = f"{path}, row {number + 1}"
            data, name = _bytes_and_path(values.pop(column) if column else None, place)
            rows.append(Row(place, values, number, picture=picture_digest(data) if data else None))
            paths.append(name)
    if steps(chooser.options.image_key or "")[:1] == (column,):  # pictures get their names below
        chooser = replace(chooser, options=replace(chooser.options, image_key=None))
    if stored := [row for row in rows if row.picture]:
        names = _picture_names(stored, [paths[row.source] for row in stored])
        for row, name in zip(stored, names, strict=True):
            row.values["file_name"], old = name, row.values.pop("filename", None)
            if old is not None:
                row.values.setdefault("name", old)
        # img2dataset writes a row with no picture for a download that failed.
        rows = [row if row.picture else uncaptioned_row(row.place, row.place, None) for row in rows]
    elif column:  # the column has only the paths of picture files
        rows = [replace(row, values={"image": paths[row.source], **row.values}) for row in rows]
    return OpenedFile(_layout(path), rows, chooser)
