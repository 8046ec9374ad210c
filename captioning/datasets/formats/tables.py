"""Turns the lines of a table into rows, for text tables and workbooks alike."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from captioning.base.names import is_picture, names_picture
from captioning.datasets.formats.opened import Line
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.names import plain
from captioning.datasets.rows import Keys, NotCaptions, Row

MAX_TITLE_LINES = 30
_NUMBER = re.compile(r"\d+(?:[.,]\d+(?:[eE]\+\d+)?)?")


class TableStart(NamedTuple):
    separator: str  # empty for a workbook
    line: int  # the index of the header, or of the first row if there is no header
    keys: Keys | None  # column numbers, for a table that has no header


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def width(cells: Sequence[str]) -> int:
    """The number of cells, not counting empty cells at the end."""
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def csv_line(cells: Sequence[str], separator: str = ",") -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerow(cells)
    return out.getvalue().removesuffix("\r\n")


def _keys_without_header(first: Line, second: Line | None) -> Keys | None:
    """Columns for a line of a picture's name or URL and one caption, perhaps beside numbers."""
    names = [column for column, cell in enumerate(first.cells) if names_picture(cell)]
    pictures = [column for column in names if "://" not in first.cells[column]] or names
    texts = [
        c for c, cell in enumerate(first.cells) if cell and not (c in names or is_number(cell))
    ]
    # A line with a URL may be a title, unless the next line has a URL too.
    is_title = second and not any(
        [*map(is_picture, first.cells), *map(names_picture, second.cells)]
    )
    is_row = len(pictures) == len(texts) == 1 and not is_title
    return Keys(pictures[0], pictures[0], texts) if is_row else None


def find_start(tops: Mapping[str, Sequence[Line]], chooser: KeyChooser) -> TableStart | None:
    """Find the header, below any title. `tops` has the first lines, split at each separator."""
    has_keys = chooser.options.has_keys
    for at, separator in product(range(min(map(len, tops.values()))), tops):
        line, *following = tops[separator][at : at + 2]
        if chooser.is_header(line.cells, line.place):
            return TableStart(separator, at, None)
        if not has_keys and (keys := _keys_without_header(line, next(iter(following), None))):
            if at:  # without a header, the lines above could be faulty rows and not a title
                break
            return TableStart(separator, 0, keys)
    for separator, lines in tops.items() if chooser.role.of_model and not has_keys else ():
        cells = lines[0].cells if lines else []
        # In a text table, further cells may be a caption's unquoted commas, which is reported later.
        if len(cells) > 1 and is_number(cells[0]) and (separator or width(cells) <= 2):
            return TableStart(separator, 0, Keys(0, 0, [1]))  # an image's number and its caption
    return None


def table_rows(lines: Iterable[Line], header: Line | None, keys: Keys | None) -> Iterator[Row]:
    """Give either the `header` above the lines, or the `keys` of a table that has no header."""
    if header is None:
        yield from (Row(line.place, dict(enumerate(line.cells)), line, keys) for line in lines)
        return
    titles, names = header.cells, list(map(plain, header.cells))
    columns = [f"{title}_{n}" if title in titles[:n] else title for n, title in enumerate(titles)]
    # One row of Flickr30k has only spaces between the caption's number and its text.
    numbers = [n for n, name in enumerate(names[:-1]) if name in ("commentnumber", "captionnumber")]
    for line in lines:
        cells = line.cells
        if plain(cells[0]) == names[0] and list(map(plain, cells[: len(names)])) == names:
            continue  # files that were joined end to end repeat the header
        for n in numbers:
            if not any(cells[n + 1 :]):
                cells[n + 1] = cells[n].lstrip("0123456789").strip()
        yield Row(line.place, dict(zip(columns, cells, strict=False)), line)


def no_header_error(top: Sequence[Line], place: str, chooser: KeyChooser) -> NotCaptions:
    """The error lists the columns, taking the first line of full width for the header."""
    table, full = [line.cells for line in top], width(top[-1].cells)
    at = next(n for n, cells in enumerate(table) if width(cells) >= full)
    is_header = full > 1 and not any(names_picture(cell) or is_number(cell) for cell in table[at])
    records = [dict(zip(table[at], cells, strict=False)) for cells in table[at + 1 :] if is_header]
    chooser.require_given_keys(records, place)
    return chooser.error(
        records,
        f"{place} has no header that names an image column (such as image or file_name) and a "
        f"caption column (such as caption or text); it begins {', '.join(table[0])[:60]!r}",
    )
