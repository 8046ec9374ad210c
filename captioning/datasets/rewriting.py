"""Some of a caption file's images, written again: as COCO JSON, or in the file's own layout."""

import csv
import io
import json
import re
import shutil
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from captioning.base.files import atomic, write_text
from captioning.base.names import image_id
from captioning.base.textfiles import read_json
from captioning.datasets import packed
from captioning.datasets.caption_files import CaptionFile, Entry, read_rows
from captioning.datasets.columns import SPLITS, plain
from captioning.datasets.delimited import Line
from captioning.datasets.documents import (
    COCO,
    JSON_LINES,
    KARPATHY,
    MAPPING,
    RECORDS,
    document_rows,
)
from captioning.datasets.rows import CaptionRecord
from captioning.datasets.sheets import SHEET
from captioning.datasets.sidecars import SIDECARS

type Kept = list[tuple[CaptionRecord, str]]  # each with its new split


def coco_document(entries: Sequence[Entry], numbers: bool = True) -> dict[str, Any]:
    """With `numbers`, ids that are all numbers are written as such, which COCO's own tools expect."""
    numbers = numbers and all(re.fullmatch("[0-9]{1,15}", entry.id) for entry in entries)
    ids = [int(entry.id) if numbers else entry.id for entry in entries]
    said = ((i, text) for i, entry in zip(ids, entries, strict=True) for text in entry.captions)
    return {
        "info": {},
        "licenses": [],
        "type": "captions",
        "images": [
            {"id": i, "file_name": entry.file, **({"split": entry.split} if entry.split else {})}
            for i, entry in zip(ids, entries, strict=True)
        ],
        "annotations": [
            {"id": number, "image_id": i, "caption": text}
            for number, (i, text) in enumerate(said, 1)
        ],
    }


def _with_split(record: Any, part: str) -> Any:
    if not isinstance(record, dict):
        return record
    return {key: part if plain(key) in SPLITS else value for key, value in record.items()}


def _line(line: Line, part: str) -> str:
    if line.split is None:
        return f"{line.text}\n"
    out, cells = io.StringIO(), [*line.cells[: line.split], part, *line.cells[line.split + 1 :]]
    csv.writer(out, delimiter=line.separator, lineterminator="\n").writerow(cells)
    return out.getvalue()


def _json(value: object) -> str:
    return json.dumps(value) + "\n"


class Rewriter:
    """Keeps every other column, key and file of the images that it writes."""

    def __init__(self, file: CaptionFile) -> None:
        self.path, self.layout = file.path, file.layout
        if self.layout in (COCO, KARPATHY, RECORDS, MAPPING):
            self.document = read_json(self.path)
            self.rows = list(document_rows(self.document, str(self.path), options=file.options)[1])
        else:
            self.rows = list(read_rows(self.path, options=file.options)[1])
        # Whether a column or key names each image's split.
        self.has_splits = self.layout not in (SIDECARS, packed.TAR) and any(
            row.source.split is not None if isinstance(row.source, Line) else row.split
            for row in self.rows
        )
        # With dotted paths one record may describe several images, and so belong to no one set.
        first: dict[str, str | None] = {}
        self.is_divisible = not file.options.has_keys or all(
            first.setdefault(row.place, row.file) == row.file
            for row in self.rows
            if self.layout != COCO
        )

    def write(self, target: Path, part_of: Callable[[str], str | None]) -> None:
        """`part_of` takes the `image_id` of a file's name. With no image, nothing is written."""
        rows = (row for row in self.rows if row.file and not row.rejected)
        kept = [(row, part) for row in rows if (part := part_of(image_id(row.file)))]
        if not kept:
            return
        if self.layout == SIDECARS:
            self._sidecars(target, kept)
        elif self.layout in (packed.TAR, packed.PARQUET, packed.ARROW):
            with atomic(target) as scratch:
                (self._tar if self.layout == packed.TAR else self._table)(scratch, kept)
        elif self.layout == SHEET:
            write_text(target.with_suffix(".csv"), self._text(kept))
        else:
            write_text(target, self._text(kept))

    def _text(self, kept: Kept) -> str:
        first = kept[0][0].source
        if isinstance(first, Line):
            header = f"{first.header}\n" if first.header else ""
            return header + "".join(_line(row.source, part) for row, part in kept)
        if self.layout == MAPPING:
            return _json({row.source: self.document[row.source] for row, _ in kept})
        records = {id(row.source): _with_split(row.source, part) for row, part in kept}
        if self.layout == JSON_LINES:
            return "".join(map(_json, records.values()))
        ours, met = {id(row.source) for row in self.rows}, set()

        def pruned(value: Any) -> Any:
            if id(value) in records:
                met.add(id(value))
                return records[id(value)]
            if isinstance(value, list):
                return [pruned(v) for v in value if id(v) in records or id(v) not in ours]
            if isinstance(value, dict):
                return {
                    k: pruned(v) for k, v in value.items() if id(v) in records or id(v) not in ours
                }
            return value

        document = pruned(self.document)
        # Records that were put together from columns or parts lie nowhere in the document.
        return _json(document if met else list(records.values()))

    def _sidecars(self, target: Path, kept: Kept) -> None:
        for row, _ in kept:
            for name in row.source:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                if name == row.file:
                    (target / name).symlink_to((self.path / name).resolve())
                else:
                    shutil.copyfile(self.path / name, target / name)

    def _tar(self, target: Path, kept: Kept) -> None:
        def sample(name: str) -> str:
            folder, _, last = name.rpartition("/")
            return f"{folder}/{last.partition('.')[0]}"

        names = {name for row, _ in kept for name in row.source}
        others = {name for row in self.rows for name in (row.file, *row.source) if name} - names
        samples = set(map(sample, names)) - set(map(sample, others))
        packing = re.search(r"(gz|bz2|xz)$", self.path.name.lower())
        mode: Any = f"w:{packing[0] if packing else ''}"
        with tarfile.open(self.path) as source, tarfile.open(target, mode) as out:
            for member in source:
                name = packed.member_name(member)
                if member.isfile() and (name in names or sample(name) in samples):
                    out.addfile(member, source.extractfile(member))

    def _table(self, target: Path, kept: Kept) -> None:
        parts, start = {row.source: part for row, part in kept}, 0
        writer = pq.ParquetWriter if self.layout == packed.PARQUET else pa.ipc.new_stream
        with (
            packed.table_batches(self.path, 4 * packed.BATCH) as batches,
            writer(str(target), batches.schema) as out,
        ):
            for batch in batches:
                new = [parts.get(row) for row in range(start, start + len(batch))]
                start += len(batch)
                for column, field in enumerate(batch.schema):
                    if self.has_splits and plain(field.name) in SPLITS:
                        named = pa.array(new, pa.string()).cast(field.type)
                        batch = batch.set_column(column, field, named)
                if any(new):
                    out.write_batch(batch.filter([part is not None for part in new]))
