"""Rows from records: JSON's objects, or a Parquet file's rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import as_written
from captioning.base.protocol import PROTOCOL
from captioning.datasets.cells import captions_in, picture_in_talk
from captioning.datasets.columns import TALKS, Columns, find_columns, plain, settle
from captioning.datasets.harnesses import flattened
from captioning.datasets.keys import require_keys, steps, unknown_layout, values_at
from captioning.datasets.rows import AS_USUAL, CaptionRecord, Reading, ReadOptions


@dataclass(slots=True)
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


def _with_keys(
    records: Sequence[Record], reading: Reading, options: ReadOptions
) -> Iterator[Record]:
    """With what each given path leads to, under that path."""
    image, caption = options.image_key, options.caption_key
    # Where both lead into one list, as `regions[].image_id` and `regions[].phrase` do, each of
    # its items names its own image.
    both = zip(steps(image or "")[:-1], steps(caption or "")[:-1], strict=False)
    shared = [step for step, _ in takewhile(lambda pair: pair[0] == pair[1], both)]
    for record in records:
        items = values_at(record.values, ".".join(shared)) if shared else []
        for item in items if shared else [record.values]:
            values = dict(record.values)
            for key in filter(None, (image, caption)):
                values[key] = values_at(
                    item, ".".join(steps(key)[len(shared) :]) if shared else key
                )
            if image:
                require(values[image], f"{record.place} has no {image}")
                first, *others = values[image]
                values[image] = _name([first, *(v for v in others if v != first)], record.place)
            if caption:  # each may be a list that pandas printed
                values[caption] = [
                    t for v in values[caption] for t in captions_in(v, record.place, reading)
                ]
            yield replace(record, values=values)


def record_rows(
    records: Iterable[Record], reading: Reading, options: ReadOptions = AS_USUAL
) -> Iterator[CaptionRecord]:
    given = list(records)
    for record in given:
        if not isinstance(record.values, dict):
            raise CaptioningError(f"{record.place}: expected an object, not {record.values!r:.60}")
    if given and options.has_keys:
        require_keys([record.values for record in given], given[0].place, reading, options)
    answers = reading in (Reading.RESULTS, Reading.QUESTIONS)
    kinds: dict[tuple[object, ...], list[tuple[Record, list[object]]]] = defaultdict(list)
    read = []
    for record in _with_keys(given, reading, options) if options.has_keys else given:
        values = _with_picture(record.values)
        if answers:
            values = flattened(values, record.place, not options.caption_key)
        keys, cells = tuple(values), list(values.values())
        kinds[keys].append((record, cells))
        read.append((record, keys, cells))
    found: dict[tuple[object, ...], Columns] = {}
    for keys, members in kinds.items():
        place = members[0][0].place
        if (columns := find_columns(keys, place, reading, options)) is None:
            fault = (
                f"{place}: expected keys for an image and a caption, such as image_id and caption"
            )
            if found:
                raise CaptioningError(f"{fault}, and it has {', '.join(map(str, keys)):.80}")
            raise unknown_layout((record.values for record in given), fault, reading, options)
        found[keys] = columns
        if not options.image_key:
            found[keys] = settle(columns, keys, [cells for _, cells in members], place, reading)
    talks = [keys for keys, c in found.items() if c.texts and plain(keys[c.texts[0]]) in TALKS]
    for keys in talks:
        require(
            len({plain(each[found[each].file]) == "id" for each in talks}) == 1
            or plain(keys[found[keys].file]) != "id",
            f"{kinds[keys][0][0].place}: this conversation names no picture, as the others do",
        )
    for record, keys, cells in read:
        columns, place = found[keys], record.place
        file = _name(cells[columns.file], place)
        yield CaptionRecord(
            place,
            file if columns.id == columns.file else _name(cells[columns.id], place),
            file,
            [text for c in columns.texts for text in captions_in(cells[c], place, reading)],
            None if columns.split is None else cells[columns.split],
            columns.aliases(cells),
            columns.is_rejected(cells),
            record.picture,
            record.source,
            str(keys[columns.id]),
            columns.is_cut(cells),
            record.values.get(PROTOCOL) if answers else None,
            columns.asked(cells),
        )
