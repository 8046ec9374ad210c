"""Finding each image's row in TSV files of features, which may be tens of gigabytes long."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from captioning.base.errors import CaptioningError, require, some
from captioning.base.names import bare, whole_number
from captioning.vision.imported import bottom_up, oscar
from captioning.vision.imported.entry import SavedArrays

log = logging.getLogger(__name__)

MAX_ROW_BYTES = 2**26
BUFFER = 2**14
HEAD = 2**13  # bytes: enough for the columns before the boxes
READERS = dict.fromkeys(oscar.COLUMNS, oscar.read_row) | dict.fromkeys(
    bottom_up.LAYOUTS, bottom_up.read_row
)
# By the number of columns, a pattern for the start of a row, up to its count of boxes.
COUNTS = {
    2: re.compile(rb'[^\t]*\t"?\{"+num_boxes"+: *(\d+),'),
    3: re.compile(rb"[^\t]*\t(\d+)\t"),
    **{
        columns: re.compile(rb"(?:[^\t]*\t){%d}(\d+)\t" % count)
        for columns, (_, _, count) in bottom_up.LAYOUTS.items()
    },
}


def _cells(line: bytes) -> list[bytes]:
    # Not `split`, which goes through a row's 400 kB a byte at a time.
    line, cells, start = line.removeprefix(b"\xef\xbb\xbf").strip(), [], 0
    while (tab := line.find(b"\t", start)) >= 0:
        cells.append(line[start:tab])
        start = tab + 1
    cells = [cell.strip(b' "') for cell in (*cells, line[start:])]
    if cells[-1] == b"0":  # an image with no boxes, whose empty columns were stripped
        cells += [b""] * {2: 1, 4: 2, 8: 2}.get(len(cells), 0)
    return cells


def _holds_no_image(cells: Sequence[bytes]) -> bool:
    """Whether the line is blank, or a header."""
    return cells == [b""] or cells[-1][:9].lower() == b"features"


@dataclass(frozen=True)
class TsvRow:
    path: Path
    line: int
    offset: int
    size: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"

    def cells(self) -> list[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return _cells(file.read(self.size))

    def check_columns(self, cells: Sequence[bytes]) -> None:
        require(
            len(cells) in READERS,
            f"{self}: expected 6 or 10 columns between tabs (bottom-up features), or 2 or 3 "
            f"(Oscar's and VinVL's), not {len(cells)}",
        )

    def read(self) -> SavedArrays:
        cells = self.cells()
        self.check_columns(cells)
        try:
            return READERS[len(cells)](cells)
        except ValueError as error:
            raise CaptioningError(f"{self}: the row is cut or damaged ({error})") from None


def _listed_sizes(path: Path) -> dict[int, int]:
    """Each row's size by its offset, from the .lineidx file that Oscar keeps beside a table."""
    index = path.with_suffix(".lineidx")
    words = index.read_bytes().split() if index.is_file() else []
    offsets = [int(word) for word in words if word.isdigit()]
    return {start: end - start for start, end in pairwise(offsets)}


def _line_ends_at(file: BinaryIO, offset: int) -> bool:
    file.seek(offset - 1)
    return file.read(1) == b"\n"


def _rows(path: Path) -> Iterator[tuple[bytes, TsvRow]]:
    """Each row with its id, reading little more than the rows' starts.

    Rows with as many boxes are equally long after their count. So the end of most rows can be
    predicted, and a row is read whole only if no line ends at the predicted place.
    """
    listed, columns = _listed_sizes(path), 0
    rests: dict[bytes, int] = {}  # by the count of boxes, the bytes that follow it
    with path.open("rb", BUFFER) as file:
        offset = number = 0
        while head := file.readline(HEAD):
            number += 1
            count = COUNTS[columns].match(head) if columns else None
            size = listed.get(offset, 0)
            if count and count[1] in rests:
                size = count.end() + rests[count[1]]
            is_long = columns and not head.endswith(b"\n") and HEAD < size < MAX_ROW_BYTES
            if is_long and _line_ends_at(file, offset + size):
                yield _cells(head)[0], TsvRow(path, number, offset, size)
            else:
                file.seek(offset)
                cells = _cells(file.readline(MAX_ROW_BYTES))
                row = TsvRow(path, number, offset, file.tell() - offset)
                require(row.size < MAX_ROW_BYTES, f"{row}: longer than the limit of 64 MiB")
                if not _holds_no_image(cells):
                    row.check_columns(cells)
                    columns = len(cells)
                    if count:
                        rests[count[1]] = row.size - count.end()
                    yield cells[0], row
            offset = file.tell()


def is_feature_table(path: Path) -> bool:
    """False for the other tables in Oscar's and VinVL's folders."""
    with path.open("rb") as file:
        lines = map(_cells, iter(lambda: file.readline(MAX_ROW_BYTES), b""))
        first = next((cells for cells in lines if not _holds_no_image(cells)), None)
    return first is None or not oscar.is_companion(first)


def list_rows(paths: Sequence[Path]) -> dict[str, TsvRow]:
    """Each image's row. Only one row is in memory at a time."""
    rows: dict[str, TsvRow] = {}
    repeats = []
    total = sum(path.stat().st_size for path in paths)
    with tqdm(total=total, desc="index", unit="B", unit_scale=True, delay=2) as progress:
        for cell, row in (found for path in paths for found in _rows(path)):
            progress.update(row.size)
            name = whole_number(cell.decode(errors="replace"), str(row))
            first = rows.setdefault(bare(name), row)
            if first is not row:
                require(
                    first.cells() == row.cells(),
                    f"{row}: image {name} has other features at {first}: keep one row",
                )
                repeats.append(row)
    if repeats:
        log.warning("left out repeated rows (%d): %s", len(repeats), some(repeats))
    return rows
