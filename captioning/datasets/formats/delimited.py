"""Text tables (CSV, TSV and Flickr30k's results.csv) and Flickr8k's token file."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, names_picture
from captioning.datasets.formats import tables
from captioning.datasets.formats.opened import TOKENS, Line, OpenedFile
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.rows import MAX_CHARACTERS, Row, captioned_row

SEPARATORS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas"}
MAX_QUOTED = 100  # lines with text in one quoted field
MAX_LINE = 100_000  # characters; the csv module reads fields of up to 131,072
_TOKEN = re.compile(r"(?P<name>[^\t]+?)#\d+(?:[\s,;|]+(?P<text>[^\t]*))?")
_FIRST_TOKEN = re.compile(rf'\s*"?(?:[^\t,;|]+{PICTURE}(?:\.\d+)?|[^\s,;|]+)#\d+"?[\s,;|]', re.I)
_NEW_ROW = re.compile(rf'{PICTURE}"?\s*(?:[\t|;,]|$)', re.I)


def _swallows_a_row(cells: Sequence[str], separator: str) -> bool:
    """Whether a stray quotation mark has made one cell out of lines that look like rows."""
    inside = [line for cell in cells for line in cell.split("\n")[1:] if line.strip()]
    numbered = rf"\d+{re.escape(separator)}(?!\d{{3}}\b)"  # but not 1,000
    return (
        len(inside) > MAX_QUOTED
        or any(map(_NEW_ROW.search, inside))
        or (cells[0].strip().isdecimal() and any(re.match(numbered, line) for line in inside))
    )


def _split(lines: Sequence[str], at: int, separator: str, place: str) -> tuple[list[str], int]:
    """The cells of the row that starts at `lines[at]`, and the number of lines that it takes."""
    line = lines[at]
    if '"' in line:
        if len(line) > MAX_LINE:
            limit = f"the limit for a caption is {MAX_CHARACTERS:,}"
            raise CaptioningError(f"{place} has {len(line):,} characters; {limit}")
        ahead = (f"{lines[i].rstrip(' ')}\n" for i in range(at, len(lines)))
        reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            cells = next(reader)
            if not _swallows_a_row(cells, separator):
                return [cell.strip() for cell in cells], reader.line_num
        require(  # files with tabs or bars seldom quote, so there the mark is part of the caption
            separator in "\t|",
            f"{place}: a quotation mark is not closed. Inside a caption, write the mark twice",
        )
    return [cell.strip() for cell in line.split(separator)], 1


def _body(lines: Sequence[str], at: int, separator: str, width: int, path: Path) -> Iterator[Line]:
    where, expected = f"{path}, line", f"expected {width} fields between {SEPARATORS[separator]}"
    while at < len(lines):
        place = f"{where} {at + 1}"
        cells, used = _split(lines, at, separator, place)
        at += used
        if not any(cells):
            continue
        if any(cells[width:]):
            advice = "put double quotes around a caption that contains the separator"
            raise CaptioningError(f"{place}: {expected}, not {len(cells)}: {advice}")
        if len(cells) == 1 and not names_picture(cells[0]) and not tables.is_number(cells[0]):
            raise CaptioningError(f"{place}: {expected}, not {cells[0][:60]!r}")
        yield Line(place, cells + [""] * (width - len(cells)), "\n".join(lines[at - used : at]))


def token_rows(lines: Sequence[str], path: Path, start: int = 0) -> Iterator[Row]:
    """Each line of a token file is `a.jpg#0`, a tab and a caption."""
    for number, line in enumerate(map(str.strip, lines[start:]), start + 1):
        place = f"{path}, line {number}"
        if not line.strip(",;|"):
            continue
        if quoted := re.match(r'"?[^\t"]+?#\d+(?:"([\t,;|])|([,;])")', line):  # by a spreadsheet
            line = "\t".join(_split([line], 0, quoted[1] or quoted[2], place)[0]).strip()
        if (found := _TOKEN.fullmatch(line)) is None:
            raise CaptioningError(
                f"{place}: expected an image's name, '#', a number, a tab and a "
                f"caption with no tab in it, not {line[:60]!r}"
            )
        yield captioned_row(
            place, found["name"].strip(), found["text"] or "", Line(place, [], line)
        )


def open_delimited(text: str, path: Path, chooser: KeyChooser) -> OpenedFile:
    lines = text.split("\n")  # splitlines also breaks at U+2028
    top = list(
        islice((at for at, line in enumerate(lines) if line.strip()), tables.MAX_TITLE_LINES)
    )

    def split(at: int, separator: str) -> Line:
        cells = next(csv.reader([lines[at][:MAX_LINE]], delimiter=separator, skipinitialspace=True))
        return Line(f"{path}, line {at + 1}", [cell.strip() for cell in cells], lines[at])

    has_keys = chooser.options.has_keys
    above_tokens = list(takewhile(lambda at: has_keys or not _FIRST_TOKEN.match(lines[at]), top))
    tops = {separator: [split(at, separator) for at in above_tokens] for separator in SEPARATORS}
    if start := tables.find_start(tops, chooser):
        separator, at, keys = start
        first = tops[separator][at]
        header = None if keys else first
        is_numbered = keys and tables.is_number(first.cells[keys.file])
        width = 2 if is_numbered else tables.width(first.cells)
        body = _body(lines, top[at] + bool(header), separator, width, path)
        rows = tables.table_rows(body, header and header._replace(cells=first.cells[:width]), keys)
        return OpenedFile(f"table with {SEPARATORS[separator]}", rows, chooser, header, separator)
    if len(above_tokens) < len(top):
        return OpenedFile(TOKENS, token_rows(lines, path, top[len(above_tokens)]), chooser)
    likeliest = max(tops.values(), key=lambda found: min(len(line.cells) for line in found[-2:]))
    raise tables.no_header_error(likeliest, str(path), chooser)
