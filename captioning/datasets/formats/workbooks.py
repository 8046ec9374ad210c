"""Spreadsheet workbooks: xlsx, xls and ods."""

from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from captioning.base.errors import CaptioningError, require
from captioning.datasets.formats import tables
from captioning.datasets.formats.opened import WORKBOOK, Line, OpenedFile
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.names import plain
from captioning.datasets.rows import PARTS, NotCaptions

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 2**28  # a workbook is compressed, and is read into memory whole


def _line(place: str, row: list[object]) -> Line:
    whole = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)
    cells = [str(cell).strip() for cell in whole]
    return Line(place, cells, tables.csv_line(cells))


def _sheets(path: Path) -> dict[str, list[Line]]:
    """The visible sheets, without empty lines and empty sheets."""
    sheets = {}
    try:
        require(path.stat().st_size <= MAX_BYTES, f"{path} is larger than the limit of 256 MiB")
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                    where = f"{path}, sheet {sheet.name}, row"
                    lines = (_line(f"{where} {n}", [*row]) for n, row in enumerate(rows, 1))
                    sheets[sheet.name] = [line for line in lines if any(line.cells)]
    except (CalamineError, OSError) as error:
        raise CaptioningError(f"cannot read the workbook {path}: {error}") from None
    return {name: lines for name, lines in sheets.items() if lines}


def open_workbook(path: Path, chooser: KeyChooser) -> OpenedFile:
    """Read the one sheet that has captions, or several that are named train, val and test."""
    if not (sheets := _sheets(path)):
        raise NotCaptions(f"{path} is empty")
    found, headers = {}, []
    for name, lines in sheets.items():
        if start := tables.find_start({"": lines[: tables.MAX_TITLE_LINES]}, chooser):
            header = None if start.keys else lines[start.line]
            body = lines[start.line + bool(header) :]
            if rows := list(tables.table_rows(body, header, start.keys)):
                found[name] = rows
                headers.append(header)
    if not found:
        top = max(sheets.values(), key=len)[: tables.MAX_TITLE_LINES]
        raise tables.no_header_error(top, str(path), chooser)
    for name, rows in found.items() if len(found) > 1 else ():
        require(
            plain(name) in PARTS,
            f"{path}: the sheets {' and '.join(found)} all have captions: hide all but one",
        )
        for row in rows:
            row.split = plain(name)
    return OpenedFile(
        WORKBOOK, [row for rows in found.values() for row in rows], chooser, headers[0]
    )
