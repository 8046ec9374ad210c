"""The result of step 1, and the names of the layouts, which commands print."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.rows import Row

COCO, KARPATHY, RECORDS, MAPPING = "COCO JSON", "Karpathy JSON", "JSON records", "JSON object"
JSON_LINES, TOKENS, WORKBOOK = "JSON Lines", "token file", "spreadsheet"
PARQUET, ARROW, TAR = "Parquet", "Arrow", "tar shard"
TEXT_FILES = "a text file for each picture"


class Line(NamedTuple):
    """One line of a text table or of a workbook's sheet."""

    place: str
    cells: list[str]
    text: str = ""  # as the file has it; for a workbook, as CSV


@dataclass(frozen=True)
class OpenedFile:
    layout: str
    rows: Iterable[Row]
    chooser: KeyChooser  # for step 2, with the user's keys made relative to the rows
    # The remaining fields let `rewriting.py` write some of the rows in the same layout.
    header: Line | None = None
    separator: str = ","
    document: Any = None  # the parsed JSON


def picture_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
