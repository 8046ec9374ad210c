"""Captions in lines of text: CSV, TSV, Flickr30k's results.csv and Flickr8k's token file."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, is_picture, names_picture, whole_number
from captioning.datasets.cells import captions_in
from captioning.datasets.columns import SPLITS, Columns, find_columns, plain, settle
from captioning.datasets.keys import require_keys, steps, unknown_layout
from captioning.datasets.records import Record, record_rows
from captioning.datasets.rows import (
    MAX_CHARACTERS,
    CaptionRecord,
    NotCaptions,
    Reading,
    ReadOptions,
)

SEPARATORS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas"}
MAX_LINES = 30  # above the header
MAX_QUOTED = 100  # lines with text in one quoted field
MAX_LINE = 100_000  # characters; the csv module reads fields of up to 131,072
_TOKEN = re.compile(r"(?P<name>[^\t]+?)#\d+(?:[\s,;|]+(?P<text>[^\t]*))?")
_FIRST_TOKEN = re.compile(rf'\s*"?(?:[^\t,;|]+{PICTURE}(?:\.\d+)?|[^\s,;|]+)#\d+"?[\s,;|]', re.I)
_NUMBER = re.compile(r"\d+[.,]\d+(?:[eE]\+\d+)?")
_NEW_ROW = re.compile(rf'{PICTURE}"?\s*(?:[\t|;,]|$)', re.I)


class Line(NamedTuple):
    """A row as it was written."""

    text: str
    header: str | None = None
    separator: str = "\t"
    cells: Sequence[str] = ()
    split: int | None = None  # its column


def token_rows(lines: Sequence[str], path: Path, start: int = 0) -> Iterator[CaptionRecord]:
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
        yield CaptionRecord(
            place, name, name, [row["text"]] if row["text"] else [], source=Line(line)
        )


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
    if len(line) > MAX_LINE and '"' in line:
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


def is_number(cell: str) -> bool:
    return cell.isdecimal() or _NUMBER.fullmatch(cell) is not None


def without_header(cells: Sequence[str]) -> Columns | None:
    """A picture's name or address and a caption, perhaps with numbers beside them."""
    names = [column for column, cell in enumerate(cells) if names_picture(cell)]
    pictures = [column for column in names if "://" not in cells[column]] or names
    texts = [c for c, cell in enumerate(cells) if cell and not (c in names or is_number(cell))]
    if len(pictures) == len(texts) == 1:
        return Columns(pictures[0], pictures[0], texts)
    return None


def _records(
    lines: Sequence[str],
    at: int,
    separator: str,
    columns: Columns,
    first: Sequence[str],
    path: Path,
) -> Iterator[tuple[str, list[str], str]]:
    """Each one's place, cells and text. `first` has the first line's cells."""
    width, names = len(first), list(map(plain, first))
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
        if len(cells) == 1 and not names_picture(cells[0]) and not is_number(cells[0]):
            raise CaptioningError(
                f"{place}: expected {width} fields between {SEPARATORS[separator]}, not "
                f"{cells[0][:60]!r}"
            )
        cells += [""] * (width - len(cells))
        for column in {columns.id, columns.file}:
            cells[column] = whole_number(cells[column], place)
        name = cells[columns.file]
        is_name = name.isdecimal() or names_picture(name)
        if (
            not is_name
            and plain(name) == names[columns.file]
            and list(map(plain, cells[:width])) == names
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
) -> Iterator[CaptionRecord]:
    """`first` has the cells of line `at`: the header's, or the first row's if there is none."""
    first, name = trimmed(first), first[columns.file]
    header = None if names_picture(name) or is_number(name) else lines[at]
    records = list(_records(lines, at + bool(header), separator, columns, first, path))
    if header:
        found = [cells for _, cells, _ in records]
        columns = settle(columns, first, found, f"{path}, line {at + 1}", reading)
    for place, cells, text in records:
        file = re.sub(rf"({PICTURE})#\d+$", r"\1", cells[columns.file], flags=re.I)
        require(file, f"{place}: the image's name is missing")
        filled = filter(None, (cells[column] for column in columns.texts))
        yield CaptionRecord(
            place,
            file if columns.id == columns.file else cells[columns.id] or file,
            file,
            [each for cell in filled for each in captions_in(cell, place, reading)],
            None if columns.split is None else cells[columns.split],
            columns.aliases(cells),
            columns.is_rejected(cells),
            source=Line(text, header, separator, cells, columns.split),
            key=first[columns.id] if header else "",
            cut=columns.is_cut(cells),
            prompt=columns.asked(cells),
        )


def trimmed(cells: Sequence[str]) -> list[str]:
    return list(cells[: max((column + 1 for column, cell in enumerate(cells) if cell), default=0)])


def as_keys(header: Sequence[str]) -> list[str]:
    """A repeated name is numbered, so that no column is lost."""
    return [f"{key}_{n}" if key in header[:n] else key for n, key in enumerate(header)]


def has_given_key(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether this is the header: it has a key that was given, or a column that one leads into."""
    keys = filter(None, (options.image_key, options.caption_key))
    wanted = {name.lower() for key in keys for name in (key, *steps(key)[:1])}
    return len(cells) > 1 and any(cell.lower() in wanted for cell in cells)


def split_column(header: Sequence[str]) -> int | None:
    return next(
        (header.index(key) for name in SPLITS for key in header if plain(key) == name), None
    )


def _as_records(
    lines: Sequence[str], at: int, separator: str, header: list[str], path: Path
) -> Iterator[Record]:
    """For dotted paths, which may lead into a cell that holds JSON."""
    split, header, keys = split_column(header), trimmed(header), as_keys(header)
    for place, cells, text in _records(lines, at + 1, separator, Columns(0, 0, []), header, path):
        line = Line(text, lines[at], separator, cells, split)
        yield Record(place, dict(zip(keys, cells, strict=False)), line)


def _cells(line: str, separator: str) -> list[str]:
    read = next(csv.reader([line[:MAX_LINE]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in read]


def _is_title(lines: Sequence[str], top: Sequence[int], separator: str) -> bool:
    """A first line with an address is a row only if the next has one too."""
    first, *second = (_cells(lines[at], separator) for at in top[:2])
    return not any(map(is_picture, first)) and not all(any(map(names_picture, c)) for c in second)


def read_table(
    text: str, path: Path, reading: Reading, options: ReadOptions
) -> tuple[str, Iterator[CaptionRecord]]:
    """The name of the layout, and its rows. Lines above the header are taken for a title."""
    lines = text.split("\n")  # splitlines also breaks at U+2028
    filled = (at for at, line in enumerate(lines) if line.strip())
    top = [at for at, _ in zip(filled, range(MAX_LINES), strict=False)]
    for at, separator in product(top, SEPARATORS):
        cells, layout = _cells(lines[at], separator), f"table with {SEPARATORS[separator]}"
        if options.has_keys:
            if has_given_key(cells, options):
                records = _as_records(lines, at, separator, cells, path)
                return layout, record_rows(records, reading, options)
            continue
        if _FIRST_TOKEN.match(lines[at]):
            return "token file", token_rows(lines, path, at)
        if not any(map(names_picture, cells)):
            columns = find_columns(cells, f"{path}, line {at + 1}", reading)
        elif not (columns := without_header(cells)) or _is_title(
            lines, top[top.index(at) :], separator
        ):
            continue
        elif (
            at != top[0]
        ):  # without a header nothing vouches for the columns, so nothing may be passed over
            break
        if columns:
            return layout, _rows(lines, at, separator, columns, cells, path, reading)
    for separator in SEPARATORS if reading is Reading.RESULTS and not options.has_keys else ():
        number, *rest = _cells(lines[top[0]], separator)
        if rest and is_number(number):  # with no header: an image's number and its caption
            rows = _rows(
                lines, top[0], separator, Columns(0, 0, [1]), [number, "text"], path, reading
            )
            return f"table with {SEPARATORS[separator]}", rows
    separator = max(
        SEPARATORS, key=lambda each: min(len(_cells(lines[at], each)) for at in top[-2:])
    )
    table = [_cells(lines[at], separator) for at in top]
    raise no_header(table, str(path), reading, options)


def no_header(
    table: Sequence[Sequence[str]], place: str, reading: Reading, options: ReadOptions
) -> NotCaptions:
    """`table` has the first rows that are not empty. The first of full width may be a header."""
    width = len(trimmed(table[-1]))
    at = next(n for n, cells in enumerate(table) if len(trimmed(cells)) >= width)
    is_header = width > 1 and not any(names_picture(cell) or is_number(cell) for cell in table[at])
    records = [dict(zip(table[at], cells, strict=False)) for cells in table[at + 1 :] if is_header]
    require_keys(records, place, reading, options)
    fault = (
        f"{place} has no header that names an image column (such as image or file_name) and a "
        f"caption column (such as caption or text); it begins {', '.join(table[0])[:60]!r}"
    )
    return unknown_layout(records, fault, reading, options)
