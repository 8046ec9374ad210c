"""Captions in a spreadsheet's workbook."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from captioning.base.errors import CaptioningError, require
from captioning.base.names import names_picture
from captioning.datasets.columns import Columns, find_columns, plain
from captioning.datasets.delimited import (
    MAX_LINES,
    Line,
    as_keys,
    has_given_key,
    is_number,
    no_header,
    split_column,
    without_header,
)
from captioning.datasets.records import Record, record_rows
from captioning.datasets.rows import PARTS, CaptionRecord, NotCaptions, Reading, ReadOptions

SHEET = "spreadsheet"
SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 2**28  # it is compressed, and read whole

type Table = list[tuple[int, list[str]]]  # the rows that are not empty, with their numbers


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in SHEETS


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _tables(path: Path) -> dict[str, Table]:
    tables = {}
    try:
        require(path.stat().st_size <= MAX_BYTES, f"{path} is larger than the limit of 256 MiB")
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                    texts = enumerate((list(map(_text, row)) for row in rows), 1)
                    tables[sheet.name] = [(number, cells) for number, cells in texts if any(cells)]
    except (CalamineError, OSError) as error:
        raise CaptioningError(f"cannot read the workbook {path}: {error}") from None
    return {name: table for name, table in tables.items() if table}


def _as_csv(cells: Sequence[str]) -> str:
    out = io.StringIO()
    csv.writer(out).writerow(cells)
    return out.getvalue().removesuffix("\r\n")


def _records(table: Table, place: str, reading: Reading, options: ReadOptions) -> list[Record]:
    """Empty if the sheet has no captions. A row's source is a line of CSV."""
    first = table[0][1]
    numbered = reading is Reading.RESULTS and len(first) == 2 and is_number(first[0])
    columns = Columns(0, 0, [1]) if numbered else without_header(first)
    names = [cells[columns.file] for _, cells in table[:2]] if columns else []
    if columns and not options.has_keys and all(names_picture(n) or is_number(n) for n in names):
        return [
            Record(
                f"{place}, row {number}",
                {"image": cells[columns.file], "caption": cells[columns.texts[0]]},
                Line(_as_csv(cells), None, ","),
            )
            for number, cells in table
        ]
    for at, (number, header) in enumerate(table[:MAX_LINES]):
        where = f"{place}, row {number}"
        if (
            has_given_key(header, options)
            if options.has_keys
            else find_columns(header, where, reading)
        ):
            line, split, keys = _as_csv(header), split_column(header), as_keys(header)
            return [
                Record(
                    f"{place}, row {number}",
                    dict(zip(keys, cells, strict=True)),
                    Line(_as_csv(cells), line, ",", cells, split),
                )
                for number, cells in table[at + 1 :]
                if cells != header
            ]
    return []


def sheet_rows(path: Path, reading: Reading, options: ReadOptions) -> Iterator[CaptionRecord]:
    """Of the one sheet that has captions, or of several that are named train, val and test."""
    if not (tables := _tables(path)):
        raise NotCaptions(f"{path} is empty")
    found = {
        name: records
        for name, table in tables.items()
        if (records := _records(table, f"{path}, sheet {name}", reading, options))
    }
    if not found:
        top = max(tables.values(), key=len)[:MAX_LINES]
        raise no_header([cells for _, cells in top], str(path), reading, options)
    require(
        len(found) == 1 or all(plain(name) in PARTS for name in found),
        f"{path}: the sheets {' and '.join(found)} all have captions: hide all but one",
    )
    for name, records in found.items():
        for row in record_rows(records, reading, options):
            row.split = row.split or (plain(name) if len(found) > 1 else None)
            yield row
