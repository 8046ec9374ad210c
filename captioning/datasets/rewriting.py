"""Writes some of a caption file's images again, as COCO JSON or in the file's own layout."""

import json
import re
import shutil
import tarfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from captioning.base.files import atomic, write_text
from captioning.base.names import image_id
from captioning.datasets.caption_files import CaptionedImage, CaptionFile, read_records
from captioning.datasets.formats import arrow, open_file, opened, tar
from captioning.datasets.formats.tables import csv_line
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.names import SPLITS, first_key, plain
from captioning.datasets.rows import Row

type KeptRows = list[tuple[Row, str]]  # each row to write, with its new part of the split


def coco_document(entries: Sequence[CaptionedImage], numbers: bool = True) -> dict[str, Any]:
    """With `numbers`, ids are written as integers if all are numeric, as COCO's tools expect."""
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


def _json(value: object) -> str:
    return json.dumps(value) + "\n"


class Rewriter:
    """Writes a subset of a caption file, keeping the other columns, keys and files of its images."""

    def __init__(self, file: CaptionFile) -> None:
        self.path, self.layout = file.path, file.layout
        self.opened = open_file(file.path, KeyChooser(options=file.options))
        self.records = list(read_records(self.opened))
        header = self.opened.header
        self.split_key = first_key(header.cells, SPLITS) if header else None
        # Whether a column or key of the file names each image's split.
        self.has_splits = bool(self.split_key) or any(
            record.split and not record.row.split for record in self.records
        )
        # With dotted paths, one object may describe several images, and so belong to no single set.
        first: dict[str, str | None] = {}
        self.is_divisible = self.layout == opened.COCO or all(
            first.setdefault(record.row.place, record.file) == record.file
            for record in self.records
        )

    def write(self, target: Path, part_of: Callable[[str], str | None]) -> None:
        """Write the images for whose `image_id` a part is returned. If there are none, write nothing."""
        usable = (record for record in self.records if record.file and not record.rejected)
        kept = [(r.row, part) for r in usable if (part := part_of(image_id(r.file)))]
        if not kept:
            return
        if self.layout == opened.TEXT_FILES:
            self._text_files(target, kept)
        elif self.layout in (opened.TAR, opened.PARQUET, opened.ARROW):
            with atomic(target) as scratch:
                (self._tar if self.layout == opened.TAR else self._table)(scratch, kept)
        elif isinstance(kept[0][0].source, opened.Line):
            target = target.with_suffix(".csv") if self.layout == opened.WORKBOOK else target
            write_text(target, "".join(f"{line}\n" for line in self._lines(kept)))
        else:
            write_text(target, self._json_text(kept))

    def _lines(self, kept: KeptRows) -> Iterator[str]:
        header = self.opened.header
        if header:
            yield header.text
        for row, part in kept:
            if header and self.split_key:
                cells = list(row.source.cells)
                cells[header.cells.index(self.split_key)] = part
                yield csv_line(cells, self.opened.separator)
            else:
                yield row.source.text

    def _json_text(self, kept: KeptRows) -> str:
        if self.layout == opened.MAPPING:
            return _json({row.source: self.opened.document[row.source] for row, _ in kept})
        records = {id(row.source): _with_split(row.source, part) for row, part in kept}
        if self.layout == opened.JSON_LINES:
            return "".join(map(_json, records.values()))
        dropped, met = {id(record.row.source) for record in self.records} - records.keys(), set()

        def pruned(value: Any) -> Any:
            if id(value) in records:
                met.add(id(value))
                return records[id(value)]
            if isinstance(value, list):
                return [pruned(v) for v in value if id(v) not in dropped]
            if isinstance(value, dict):
                return {k: pruned(v) for k, v in value.items() if id(v) not in dropped}
            return value

        document = pruned(self.opened.document)
        # Records that were assembled from columns or parts are not objects of the document.
        return _json(document if met else list(records.values()))

    def _text_files(self, target: Path, kept: KeptRows) -> None:
        for row, _ in kept:
            for name in row.source:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                if name == row.values["file"]:
                    (target / name).symlink_to((self.path / name).resolve())
                else:
                    shutil.copyfile(self.path / name, target / name)

    def _tar(self, target: Path, kept: KeptRows) -> None:
        def sample(name: str) -> str:
            folder, _, last = name.rpartition("/")
            return f"{folder}/{last.partition('.')[0]}"

        names = {name for row, _ in kept for name in row.source}
        others = {name for r in self.records for name in (r.file, *r.row.source) if name} - names
        samples = set(map(sample, names)) - set(map(sample, others))
        packing = re.search(r"(gz|bz2|xz)$", self.path.name.lower())
        mode: Any = f"w:{packing[0] if packing else ''}"
        with tarfile.open(self.path) as source, tarfile.open(target, mode) as out:
            for member in source:
                name = tar.member_name(member)
                if member.isfile() and (name in names or sample(name) in samples):
                    out.addfile(member, source.extractfile(member))

    def _table(self, target: Path, kept: KeptRows) -> None:
        parts, start = {row.source: part for row, part in kept}, 0
        writer = pq.ParquetWriter if self.layout == opened.PARQUET else pa.ipc.new_stream
        with (
            arrow.table_batches(self.path, 4 * arrow.BATCH) as batches,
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
