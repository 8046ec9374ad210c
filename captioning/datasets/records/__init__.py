"""Step 3 of reading captions: build a `CaptionRecord` from each row and its keys."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import PICTURE, as_written
from captioning.base.protocol import PROTOCOL, REFUSED, Protocol
from captioning.datasets.keys.names import FileRole
from captioning.datasets.keys.nested import is_cut_off, is_refusal
from captioning.datasets.records.cells import captions_in
from captioning.datasets.rows import Keys, Row, is_true

type Aliases = tuple[tuple[str, str], ...]  # an image's other ids: the key's name, and the id

_CAPTION_NUMBER = re.compile(rf"({PICTURE})#\d+$", re.IGNORECASE)


@dataclass(slots=True)
class CaptionRecord:
    """The image that one row names and its captions, before the captions are cleaned."""

    row: Row
    id: str
    file: str | None  # None if the captions belong to no picture
    texts: list[object]  # empty if the row only lists an image
    split: object
    aliases: Aliases
    rejected: bool  # by the authors of the data set
    # The remaining fields are used only for a system's results.
    id_key: str = ""  # the key that `id` is from; empty if the layout has no keys
    cut: bool = False  # whether the token limit stopped the caption
    refused: bool = False  # whether the model declined to write a caption
    protocol: Protocol | None = None
    prompt: str = ""


def _image_name(value: object, place: str) -> str:
    if isinstance(value, list):
        require(len(value) == 1, f"{place} has {len(value)} pictures, but a caption describes one")
        value = value[0]
    if isinstance(value, dict):
        value = value.get("path") or value.get("url") or value.get("file_name")
    if value == "":
        raise CaptioningError(f"{place}: the image's name is missing")
    name = as_written(value, place)
    return _CAPTION_NUMBER.sub(r"\1", name) if "#" in name else name  # Flickr8k's a.jpg#0


def _aliases(values: dict[Any, Any], keys: Keys, own_id: str) -> Iterator[tuple[str, str]]:
    for label, key in keys.aliases:
        value = own_id if key == keys.id and values[key] else values[key]
        if type(value) is list and len(value) == 1:
            value = value[0].get("path") if isinstance(value[0], dict) else value[0]
        if type(value) is float and value.is_integer():
            value = int(value)
        if type(value) is int or (isinstance(value, str) and value.strip()):
            yield label, str(value).strip().removesuffix(".0")


def build_records(rows: Iterable[Row], role: FileRole) -> Iterator[CaptionRecord]:
    known: dict[str, str] = {}  # each caption repeats its image's name, so the names are cached

    def name_in(value: object, place: str) -> str:
        if type(value) is not str:
            return str(value) if type(value) is int else _image_name(value, place)
        return known.get(value) or known.setdefault(value, _image_name(value, place))

    for row in rows:
        keys, values, place = row.keys, row.values, row.place
        assert keys, "step 2 gives every row its keys"
        name, own_id = values[keys.file], values[keys.id]
        has_no_picture = name is None and own_id is not None and not keys.chosen
        file = None if has_no_picture else name_in(name, place)
        own_id = file if file and (own_id is name or own_id == "") else name_in(own_id, place)
        texts: list[object] = []
        for key in keys.captions:
            if values[key] != "":  # a table with several caption columns may leave some empty
                texts += captions_in(values[key], place, role)
        split = values.get(keys.split)
        record = CaptionRecord(
            row,
            own_id,
            file,
            texts or ([""] if keys.captions else []),
            row.split if split is None or split == "" else split,
            tuple(_aliases(values, keys, own_id)) if keys.aliases else (),
            bool(keys.rejected) and any(is_true(values[key]) for key in keys.rejected),
        )
        if keys.chosen:
            cut, prompt, protocol = map(values.get, (keys.cut, keys.prompt, PROTOCOL))
            record.id_key = str(keys.id)
            record.cut = cut is not None and (is_true(cut) or is_cut_off(cut))
            record.refused = is_true(values.get(REFUSED)) or is_refusal(cut)
            record.protocol = protocol if isinstance(protocol, dict) else None
            record.prompt = prompt if isinstance(prompt, str) else ""
        yield record
