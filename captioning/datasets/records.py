"""Rows from records: JSON's objects, or a Parquet file's rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import as_written
from captioning.datasets.cells import captions_in, picture_in_talk
from captioning.datasets.columns import TALKS, Columns, find_columns, plain, settle
from captioning.datasets.rows import NotCaptions, Reading, Row


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    values: Any
    source: object
    picture: str | None = None


def _name(value: object, place: str) -> str:
    if isinstance(value, list):
        require(len(value) == 1, f"{place} has {len(value)} pictures, and a caption is for one")
        value = value[0]
    if isinstance(value, dict):
        value = value.get("path") or value.get("url") or value.get("file_name")
    return as_written(value, place)


def _with_picture(values: dict[Any, Any]) -> dict[Any, Any]:
    """A conversation's `id` numbers the conversation, so its picture's name comes first."""
    for key in values.keys() & TALKS:
        if "image" not in values and (
            names := values.get("images") or picture_in_talk(values[key])
        ):
            return {**values, "image": names}
    return values


def record_rows(records: Iterable[Record], reading: Reading) -> Iterator[Row]:
    kinds: dict[tuple[object, ...], list[tuple[Record, list[object]]]] = defaultdict(list)
    read = []
    for record in records:
        if not isinstance(record.values, dict):
            raise CaptioningError(f"{record.place}: expected an object, not {record.values!r:.60}")
        values = _with_picture(record.values)
        keys, cells = tuple(values), list(values.values())
        kinds[keys].append((record, cells))
        read.append((record, keys, cells))
    found: dict[tuple[object, ...], Columns] = {}
    for keys, members in kinds.items():
        place = members[0][0].place
        if (columns := find_columns(keys, place, reading)) is None:
            raise (CaptioningError if found else NotCaptions)(
                f"{place}: expected keys for an image and a caption: file_name or image_id must be "
                f"there, with caption or text, and it has {', '.join(map(str, keys))[:80] or 'none'}"
            )
        found[keys] = columns
        if reading is not Reading.RESULTS or plain(keys[columns.file]) != "imageid":
            found[keys] = settle(columns, keys, [cells for _, cells in members], place)
    talks = [keys for keys, c in found.items() if plain(keys[c.texts[0]]) in TALKS]
    for keys in talks:
        require(
            len({plain(each[found[each].file]) == "id" for each in talks}) == 1
            or plain(keys[found[keys].file]) != "id",
            f"{kinds[keys][0][0].place}: this conversation names no picture, as the others do",
        )
    for record, keys, cells in read:
        columns, place = found[keys], record.place
        yield Row(
            place,
            _name(cells[columns.id], place),
            _name(cells[columns.file], place),
            [text for c in columns.texts for text in captions_in(cells[c], place, reading)],
            None if columns.split is None else cells[columns.split],
            columns.aliases(cells),
            columns.is_rejected(cells),
            record.picture,
            record.source,
        )
