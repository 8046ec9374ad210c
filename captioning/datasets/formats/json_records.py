"""Finds the list of records in a JSON object: under a key, by columns, by parts or by image."""

from typing import Any, TypeGuard

from captioning.base.names import is_picture
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.errors import SAMPLE
from captioning.datasets.keys.names import FILES, holds_captions, plain
from captioning.datasets.keys.paths import steps, values_at
from captioning.datasets.rows import PARTS

MAX_KEYS = 100  # an object with more keys is a mapping from images to captions
WRAPPERS = "data results predictions outputs records rows items samples captions images annotations"

type FoundRecords = tuple[list[Any], KeyChooser]  # with the user's keys made relative to a record


def lowered(item: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in item.items()}


def are_records(value: object) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _results_by_image(document: dict[Any, Any], chooser: KeyChooser) -> list[Any] | None:
    """Records from `{"7": {"caption": ...}}`, where an inner key may name the image too."""
    inner = [v[0] if isinstance(v, list) and len(v) == 1 else v for v in document.values()]
    if not all(isinstance(each, dict) for each in inner):
        return None
    if not (chooser.options.has_keys or any(map(holds_captions, map(str, inner[0])))):
        return None
    return [{"outer key": key, **each} for key, each in zip(document, inner, strict=True)]


def _by_columns(document: dict[Any, Any], name: str, chooser: KeyChooser) -> list[Any] | None:
    """Records from the column-wise layouts that pandas writes, or from a single record."""
    keyed, options = lowered(document), chooser.options
    header, table = keyed.get("columns"), keyed.get("data")
    if isinstance(header, list) and isinstance(table, list) and table:
        names = list(map(str, header))
        return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in table]
    given = all(key in document for key in filter(None, (options.image_key, options.caption_key)))
    if not (given and (keys := chooser.by_name(document, name)) and keys.captions):
        return None
    ids, texts = document[keys.file], document[keys.captions[0]]
    if isinstance(ids, dict) and isinstance(texts, dict) and ids.keys() == texts.keys():
        return [{k: v.get(i) for k, v in keyed.items() if isinstance(v, dict)} for i in ids]
    if isinstance(ids, list) and isinstance(texts, list) and len(ids) == len(texts) > 1:
        whole = {k: v for k, v in keyed.items() if isinstance(v, list) and len(v) == len(ids)}
        return [{k: v[i] for k, v in whole.items()} for i in range(len(ids))]
    is_wrapper = are_records(texts) and KeyChooser(chooser.role).by_name(texts[0], name)
    return None if is_wrapper else [document]


def _by_part_or_number(document: dict[Any, Any]) -> list[Any] | None:
    """Records from `{"train": [...], "test": [...]}`, or from `{"0": {"image": ...}, ...}`."""
    keyed = lowered(document)
    if keyed.keys() <= PARTS.keys() and all(map(are_records, keyed.values())):
        parts = ((part, item) for part, items in keyed.items() for item in items)
        return [{**item, "split": part} if isinstance(item, dict) else item for part, item in parts]
    names = {*FILES, "imageid"}
    named = (isinstance(v, dict) and not names.isdisjoint(map(plain, v)) for v in document.values())
    return list(document.values()) if all(named) else None


def _under_a_key(keyed: dict[str, Any], name: str, chooser: KeyChooser) -> FoundRecords | None:
    """The object's only list of records, which may lie one or two keys deep."""
    lists = {key: (v, chooser.within(key)) for key, v in keyed.items() if are_records(v)} or {
        key: (inner, chooser.within(outer).within(key))
        for outer, value in keyed.items()
        if isinstance(value, dict) and not outer.isdecimal()
        for key, inner in lowered(value).items()
        if are_records(inner) and chooser.image_keys(inner[0])
    }
    if chooser.options.has_keys:
        lists = {
            key: (records, own)
            for key, (records, own) in lists.items()
            if values_at(records[:SAMPLE], own.options.caption_key or own.options.image_key or "")
        }
    elif len(usual := lists.keys() & WRAPPERS.split()) == 1:
        return lists[usual.pop()]
    if len(lists) != 1 or min(lists).isdecimal():
        return None
    ((records, own),) = lists.values()
    # In {"cat": [{"caption": "A cat"}]} the key names the image, so the object is a mapping.
    is_mapping = not chooser.image_keys(records[0]) and (
        chooser.options.caption_key or chooser.is_caption(records[0], name)
    )
    return None if is_mapping else (records, own)


def find_records(document: dict[Any, Any], name: str, chooser: KeyChooser) -> FoundRecords | None:
    keyed, role = lowered(document), chooser.role
    image, caption = chooser.options.image_key or "", chooser.options.caption_key or ""
    by_image = role.of_model and all(is_picture(key) or key.isdecimal() for key in keyed)
    if by_image and (records := _results_by_image(document, chooser)):
        return records, chooser
    if all(map(is_picture, keyed)) and not image:
        return None
    if records := _by_columns(document, name, chooser):
        return records, chooser
    if role.is_certain and (records := _by_part_or_number(document)):
        return records, chooser
    # If the user's keys begin differently and both are found, the object itself is one record.
    is_record = steps(image)[:1] != steps(caption)[:1] and all(
        key and values_at(document, key) for key in (image, caption)
    )
    may_wrap = (role.is_certain or image or caption) and not is_record and len(keyed) < MAX_KEYS
    if may_wrap and (found := _under_a_key(keyed, name, chooser)):
        return found
    if image and values_at(document, image):
        return [document], chooser
    if image and all(isinstance(value, dict) for value in keyed.values()):
        return list(document.values()), chooser
    return None
