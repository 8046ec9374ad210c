"""Captions in lines of text: CSV, TSV, Flickr30k's results.csv and Flickr8k's token file."""

import ast
import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, is_picture
from captioning.datasets.rows import MAX_CHARACTERS, Columns, NotCaptions, Row, find_columns

SEPARATORS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas"}
MAX_LINES = 30  # above the header, and in one quoted field
MAX_LINE = 100_000  # characters; the csv module reads fields of up to 131,072
_TOKEN = re.compile(r"(?P<name>[^\t]+?)#\d+(?:[\s,;|]+(?P<text>[^\t]*))?")
_FIRST_TOKEN = re.compile(rf'\s*"?(?:[^\t,;|]+{PICTURE}(?:\.\d+)?|[^\s,;|]+)#\d+"?[\s,;|]', re.I)
_NEW_ROW = re.compile(rf'{PICTURE}"?\s*(?:[\t|;,]|$)', re.I)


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
        yield Row(place, name, name, [row["text"]] if row["text"] else [])


def _record(lines: Sequence[str], at: int, separator: str, place: str) -> tuple[list[str], int]:
    """The cells of the record that starts on line `at`, and how many lines it takes."""
    line = lines[at]
    if len(line) > MAX_LINE:
        raise CaptioningError(
            f"{place} has {len(line):,} characters; the limit for a caption is {MAX_CHARACTERS:,}"
        )
    if '"' in line:
        ahead = (f"{text.rstrip(' ')}\n" for text in lines[at : at + MAX_LINES])
        reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            cells = next(reader)
            # A stray quote must not swallow the rows that follow it.
            if not any(map(_NEW_ROW.search, lines[at + 1 : at + reader.line_num])):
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


def _listed(cell: str) -> list[object]:
    """pandas writes a list of captions into one cell."""
    if re.fullmatch(r"""\[\s*["'].*["']\s*\]""", cell, re.DOTALL):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(ast.literal_eval(cell))
    return [cell] if cell else []


def _rows(
    lines: Sequence[str], at: int, separator: str, columns: Columns, width: int, path: Path
) -> Iterator[Row]:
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
        if not is_picture(cells[columns.file]) and find_columns(cells, place) == columns:
            continue  # files that were joined end to end repeat the header
        # One row of Flickr30k has only spaces between the caption's number and its text.
        if columns.number is not None and not cells[columns.texts[0]]:
            cells[columns.texts[0]] = cells[columns.number].lstrip("0123456789").strip()
        file = re.sub(rf"({PICTURE})#\d+$", r"\1", cells[columns.file], flags=re.I)
        require(file, f"{place}: the image's name is missing")
        image = file if columns.id == columns.file else cells[columns.id] or file
        texts = [text for column in columns.texts for text in _listed(cells[column])]
        yield Row(
            place, image, file, texts, None if columns.split is None else cells[columns.split]
        )


def read_table(text: str, path: Path) -> tuple[str, Iterator[Row]]:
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
            if columns := _without_header(cells) if named else find_columns(cells, place):
                # Without a header nothing vouches for the columns, so nothing may be passed over.
                if named and at != top[0]:
                    raise NotCaptions(_no_header(path, lines[top[0]]))
                width = max(column for column, cell in enumerate(cells) if cell) + 1
                rows = _rows(lines, at if named else at + 1, separator, columns, width, path)
                return f"table with {name}", rows
    raise NotCaptions(_no_header(path, lines[top[0]]))


def _no_header(path: Path, first: str) -> str:
    return (
        f"{path} has no header that names an image column (such as image or file_name) and a "
        f"caption column (such as caption or text); it begins {first[:60]!r}"
    )
