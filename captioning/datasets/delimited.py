"""Captions in lines of text: CSV, TSV, Flickr30k's results.csv and Flickr8k's token file."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, is_picture
from captioning.datasets.cells import captions_in
from captioning.datasets.columns import Columns, find_columns, settle
from captioning.datasets.rows import MAX_CHARACTERS, NotCaptions, Reading, Row

SEPARATORS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas"}
MAX_LINES = 30  # above the header
MAX_QUOTED = 100  # lines with text in one quoted field
MAX_LINE = 100_000  # characters; the csv module reads fields of up to 131,072
_TOKEN = re.compile(r"(?P<name>[^\t]+?)#\d+(?:[\s,;|]+(?P<text>[^\t]*))?")
_FIRST_TOKEN = re.compile(rf'\s*"?(?:[^\t,;|]+{PICTURE}(?:\.\d+)?|[^\s,;|]+)#\d+"?[\s,;|]', re.I)
_NEW_ROW = re.compile(rf'{PICTURE}"?\s*(?:[\t|;,]|$)', re.I)


class Line(NamedTuple):
    """A row as it was written."""

    text: str
    header: str | None = None
    separator: str = "\t"
    cells: Sequence[str] = ()
    split: int | None = None  # its column


def token_rows(lines: Sequence[str], path: Path, start: int = 0) -> Iterator[Row]:
    for number, line in enumerate(map(str.strip, lines[start:]), start + 1):
        place = f"{path}, line {number}"
        if not line.strip(",;|"):
            continue
        if quoted := re.match(r'"?[^\t"]+?#\d+(?:"([\t,;|])|([,;])")', line):  # by a spreadsheet
            cells, _ = _record([line], 0, quoted[1] or quoted[2], place)
            line = "\t".join(cells).strip()
        row = _TOKEN.fullmatch(line)
        if row is None:
            raise CaptioningError(
                f"{place}: expected an image's name, '#', a number, a tab and a "
                f"caption with no tab in it, not {line[:60]!r}"
            )
        name = row["name"].strip()
        yield Row(place, name, name, [row["text"]] if row["text"] else [], source=Line(line))


def _swallows_a_row(cells: Sequence[str], separator: str) -> bool:
    """Whether a stray quote has run on into lines that begin, or end, as rows do."""
    inside = [line for cell in cells for line in cell.split("\n")[1:]]
    if any(map(_NEW_ROW.search, inside)):
        return True
    numbered = re.compile(rf"\d+{re.escape(separator)}(?!\d{{3}}\b)")  # and not 1,000
    return (cells[0].strip().isdecimal() and any(map(numbered.match, inside))) or len(
        list(filter(str.strip, inside))
    ) > MAX_QUOTED


def _record(lines: Sequence[str], at: int, separator: str, place: str) -> tuple[list[str], int]:
    """The cells of the record that starts on line `at`, and how many lines it takes."""
    line = lines[at]
    if len(line) > MAX_LINE:
        raise CaptioningError(
            f"{place} has {len(line):,} characters; the limit for a caption is {MAX_CHARACTERS:,}"
        )
    if '"' in line:
        ahead = (f"{lines[i].rstrip(' ')}\n" for i in range(at, len(lines)))
        reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            cells = next(reader)
            if not _swallows_a_row(cells, separator):
                return [cell.strip() for cell in cells], reader.line_num
        require(  # files with tabs or bars seldom quote, so there the mark is the caption's own
            separator in "\t|",
            f"{place}: a quotation mark is not closed; one inside a caption is written twice",
        )
    return [cell.strip() for cell in line.split(separator)], 1


def _without_header(cells: list[str]) -> Columns | None:
    """A picture's name and a caption, perhaps with numbers beside them."""
    pictures = [column for column, cell in enumerate(cells) if is_picture(cell)]
    texts = [c for c, cell in enumerate(cells) if cell and not (c in pictures or cell.isdecimal())]
    if len(pictures) == len(texts) == 1:
        return Columns(pictures[0], pictures[0], texts)
    return None


def _records(
    lines: Sequence[str],
    at: int,
    separator: str,
    columns: Columns,
    width: int,
    path: Path,
    reading: Reading,
) -> Iterator[tuple[str, list[str], str]]:
    """Each one's place, cells and text."""
    while at < len(lines):
        place = f"{path}, line {at + 1}"
        cells, used = _record(lines, at, separator, place)
        at += used
        if not any(cells):
            continue
        if any(cells[width:]):
            raise CaptioningError(
                f"{place}: expected {width} fields between {SEPARATORS[separator]}, not "
                f"{len(cells)}: put a caption that has one in double quotes"
            )
        if len(cells) == 1 and not is_picture(cells[0]) and not cells[0].isdecimal():
            raise CaptioningError(
                f"{place}: expected {width} fields between {SEPARATORS[separator]}, not "
                f"{cells[0][:60]!r}"
            )
        cells += [""] * (width - len(cells))
        for column in (columns.id, columns.file):  # pandas writes 7.0 once a column has had a gap
            cells[column] = re.sub(r"^(\d+)\.0$", r"\1", cells[column])
        name = cells[columns.file]
        if (
            not (is_picture(name) or name.isdecimal())
            and find_columns(cells, place, reading) == columns
        ):
            continue  # files that were joined end to end repeat the header
        # One row of Flickr30k has only spaces between the caption's number and its text.
        if columns.number is not None and not cells[columns.texts[0]]:
            cells[columns.texts[0]] = cells[columns.number].lstrip("0123456789").strip()
        yield place, cells, "\n".join(lines[at - used : at])


def _rows(
    lines: Sequence[str],
    at: int,
    separator: str,
    columns: Columns,
    first: list[str],
    path: Path,
    reading: Reading,
) -> Iterator[Row]:
    """`first` has the cells of line `at`: the header's, or the first row's if there is none."""
    width = max(column for column, cell in enumerate(first) if cell) + 1
    header = None if is_picture(name := first[columns.file]) or name.isdecimal() else lines[at]
    records = list(_records(lines, at + bool(header), separator, columns, width, path, reading))
    if header:
        found = [cells for _, cells, _ in records]
        columns = settle(columns, first[:width], found, f"{path}, line {at + 1}")
    for place, cells, text in records:
        file = re.sub(rf"({PICTURE})#\d+$", r"\1", cells[columns.file], flags=re.I)
        require(file, f"{place}: the image's name is missing")
        filled = filter(None, (cells[column] for column in columns.texts))
        yield Row(
            place,
            file if columns.id == columns.file else cells[columns.id] or file,
            file,
            [each for cell in filled for each in captions_in(cell, place, reading)],
            None if columns.split is None else cells[columns.split],
            columns.aliases(cells),
            columns.is_rejected(cells),
            source=Line(text, header, separator, cells, columns.split),
        )


def read_table(text: str, path: Path, reading: Reading) -> tuple[str, Iterator[Row]]:
    """The name of the layout, and its rows. Lines above the header are taken for a title."""
    lines = text.split("\n")  # splitlines also breaks at U+2028
    filled = (at for at, line in enumerate(lines) if line.strip())
    top = [at for at, _ in zip(filled, range(MAX_LINES), strict=False)]
    for at in top:
        if _FIRST_TOKEN.match(lines[at]):
            return "token file", token_rows(lines, path, at)
        place, line = f"{path}, line {at + 1}", lines[at][:MAX_LINE]
        for separator, name in SEPARATORS.items():
            read = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            cells = [cell.strip() for cell in read]
            named = any(map(is_picture, cells))
            if columns := _without_header(cells) if named else find_columns(cells, place, reading):
                # Without a header nothing vouches for the columns, so nothing may be passed over.
                if named and at != top[0]:
                    raise NotCaptions(_no_header(path, lines[top[0]]))
                rows = _rows(lines, at, separator, columns, cells, path, reading)
                return f"table with {name}", rows
    if reading is Reading.RESULTS and (
        found := re.match(r'\s*"?(\d+)"? *([\t|;,])', lines[top[0]])
    ):
        number, separator = found.groups()  # with no header: an image's number and its caption
        rows = _rows(lines, top[0], separator, Columns(0, 0, [1]), [number, "text"], path, reading)
        return f"table with {SEPARATORS[separator]}", rows
    raise NotCaptions(_no_header(path, lines[top[0]]))


def _no_header(path: Path, first: str) -> str:
    return (
        f"{path} has no header that names an image column (such as image or file_name) and a "
        f"caption column (such as caption or text); it begins {first[:60]!r}"
    )
