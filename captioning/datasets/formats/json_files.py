"""JSON and JSON Lines: COCO's layout, Karpathy's, lists of records, and mappings by image."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError
from captioning.base.names import as_written, image_id, is_picture
from captioning.base.textfiles import RepeatedKeys, parse_json
from captioning.datasets.formats.json_records import MAX_KEYS, are_records, find_records, lowered
from captioning.datasets.formats.opened import (
    COCO,
    JSON_LINES,
    KARPATHY,
    MAPPING,
    RECORDS,
    OpenedFile,
)
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.names import REJECTED, first_key, plain
from captioning.datasets.keys.paths import values_at
from captioning.datasets.rows import Keys, NotCaptions, ReadOptions, Row, captioned_row

LINES = (".jsonl", ".ndjson", ".jsonlines", ".ldjson")
EXPECTED = "COCO's captions (`annotations`), a Karpathy file (`images`), or a list of records"
EXPECTED_RESULTS = 'a list of {"image_id": ..., "caption": ...}'
# The readers of COCO's and Karpathy's layouts add these keys to the file's own objects.
ID, FILE, CAPTIONS = "(id)", "(file)", "(captions)"


def _objects(items: object, name: str, expected: str) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each object of a list, with its place."""
    if not isinstance(items, list) or not items:
        raise CaptioningError(f"{name}: expected {expected}")
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise CaptioningError(f"{name}, entry {number}: expected an object, not {item!r:.60}")
        yield f"{name}, entry {number}", item


@lru_cache(64)
def _image_keys(
    keys: tuple[str, ...], aliases: tuple[str, ...], has_sentences: bool = False
) -> Keys:
    present = [(plain(key), key) for key in aliases if key in keys]
    return Keys(FILE, ID, ["sentences"] if has_sentences else [], "split", present)


@lru_cache(64)
def _annotation_keys(keys: tuple[Any, ...], caption_key: str | None) -> Keys | None:
    caption = CAPTIONS if caption_key else first_key(keys, ["caption"])
    rejected = [key for key in keys if plain(key) in REJECTED]
    return (
        Keys(FILE, first_key(keys, ["imageid"]), [caption], rejected=rejected) if caption else None
    )


def _coco_rows(document: dict[str, Any], name: str, chooser: KeyChooser) -> Iterator[Row]:
    """A row for each image, then one for each annotation, joined with its image's file name."""
    images, annotations = document.get("images"), document["annotations"]
    file_key, caption_key = chooser.options.image_key, chooser.options.caption_key
    file_key = None if file_key in ("id", "image_id") else file_key
    for items, keys_given in ((annotations, (None, caption_key)), (images, (file_key, None))):
        own = KeyChooser(options=ReadOptions(*keys_given))
        own.require_given_keys(items if isinstance(items, list) else [], name)
    files: dict[str, str] = {}
    key_of = cache(image_id)
    for place, source in _objects(images, f"{name}, images", "a list") if images else ():
        image = lowered(source)
        own_id = as_written(image.get("id"), place)
        named = image.get("file_name") or image.get("coco_url")
        named = next(iter(values_at(source, file_key)), None) if file_key else named
        file = as_written(named or own_id, place)
        if files.setdefault(key_of(own_id), file) != file:
            raise CaptioningError(f"{place}: id {own_id} is that of an earlier image")
        keys = _image_keys(tuple(image), ("imgid", "filename"))
        yield Row(place, {**image, ID: own_id, FILE: file}, source, keys)
    for place, source in _objects(annotations, name, EXPECTED):
        if (found := _annotation_keys(tuple(source), caption_key)) is None:
            fault = f"{place} has no `caption`"
            is_first = source is annotations[0]
            raise chooser.error(annotations, fault) if is_first else CaptioningError(fault)
        own_id, values = as_written(source.get(found.id), place), source.copy()
        values[FILE] = files.get(key_of(own_id)) if images else own_id
        if caption_key:
            values[CAPTIONS] = values_at(source, caption_key)
        yield Row(place, values, source, found)


def _coco_results(document: dict[str, Any]) -> list[Any]:
    """The annotations, each with the file name that the results' own list of images gives it."""
    if not _have(document.get("images"), "file_name"):
        return list(document["annotations"])
    images = (lowered(image) for image in document["images"] if isinstance(image, dict))
    files = {str(image.get("id")): image.get("file_name") for image in images}
    return [
        {"file_name": files.get(str(a.get("image_id"))), **a} if isinstance(a, dict) else a
        for a in document["annotations"]
    ]


def _karpathy_rows(images: Any, name: str, chooser: KeyChooser) -> Iterator[Row]:
    chooser.require_given_keys(images if isinstance(images, list) else [], name)
    for place, source in _objects(images, name, EXPECTED):
        image, file_key = lowered(source), chooser.options.image_key
        if not isinstance(image.get("sentences"), list):
            fault = NotCaptions if source is images[0] else CaptioningError
            raise fault(f"{place}: expected a list of `sentences`")
        own_id = as_written(image.get("cocoid", image.get("filename")), place)
        file = as_written(image.get("filename", own_id), place)
        file = f"{str(image.get('filepath') or '').strip()}/{file}".lstrip("/")
        if file_key and file_key != "filename":
            own_id = file = as_written(next(iter(values_at(source, file_key)), None), place)
        keys = _image_keys(tuple(image), ("imgid", "id", "image_id"), bool(image["sentences"]))
        yield Row(place, {**image, ID: own_id, FILE: file}, source, keys)


def _mapping_rows(document: dict[Any, Any], name: str, chooser: KeyChooser) -> Iterator[Row]:
    values, caption_key = list(document.values()), chooser.options.caption_key
    chooser.require_given_keys(values, name)
    first = next(iter(values_at(values[0], "")), None)
    if not caption_key and isinstance(first, dict) and not chooser.is_caption(first, name):
        fault = f"{name}: expected a caption for each image, or a key such as caption"
        raise chooser.error(values, fault, image_is_known=True)
    for key, value in document.items():
        image, captions = (
            as_written(key, name),
            values_at(value, caption_key) if caption_key else value,
        )
        yield captioned_row(f"{name}, image {image}", image, captions, key)


def _have(records: object, key: str) -> bool:
    return are_records(records) and key in lowered(records[0])


def _is_one_record(keyed: dict[str, Any], chooser: KeyChooser) -> bool:
    """Whether an object is a single record, and not a mapping whose keys are images."""
    keys = KeyChooser(chooser.role).image_keys(keyed) if len(keyed) < MAX_KEYS else []
    name = keyed[keys[0]] if keys else None
    return isinstance(name, str | int) and (" " not in str(name) or is_picture(str(name)))


def open_document(document: Any, name: str, chooser: KeyChooser) -> OpenedFile:
    """Open JSON that is already parsed. `name` stands for the file in messages."""

    def records(items: list[Any], own: KeyChooser) -> OpenedFile:
        rows = (Row(f"{name}, entry {n}", item, item) for n, item in enumerate(items, 1))
        return OpenedFile(RECORDS, rows, own)

    role = chooser.role
    if are_records(document):
        return records(document, chooser)
    keyed = lowered(document) if isinstance(document, dict) else {}
    is_coco = _have(keyed.get("annotations"), "image_id")
    is_karpathy = _have(keyed.get("images"), "sentences") and not chooser.options.caption_key
    if is_coco and role.of_model:
        return records(_coco_results(keyed), chooser.within("annotations"))
    if keyed and not (is_coco or is_karpathy) and (found := find_records(document, name, chooser)):
        return records(*found)
    if "annotations" in keyed:
        if not role.of_model:
            rows = _coco_rows(keyed, name, chooser.within("images", "annotations"))
            return OpenedFile(COCO, rows, chooser)
    elif "images" in keyed:
        rows = _karpathy_rows(keyed["images"], name, chooser.within("images"))
        return OpenedFile(KARPATHY, rows, chooser)
    elif _is_one_record(keyed, chooser):
        return records([document], chooser)
    elif (keyed and all(map(is_picture, keyed))) or (
        role.is_certain and any(isinstance(v, str | list | tuple | dict) for v in keyed.values())
    ):
        return OpenedFile(MAPPING, _mapping_rows(document, name, chooser), chooser)
    raise NotCaptions(f"{name}: expected {EXPECTED_RESULTS if role.of_model else EXPECTED}")


def _line_rows(text: str, path: Path, chooser: KeyChooser) -> Iterator[Row]:
    repeats = RepeatedKeys()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place, source = f"{path}, line {number}", parse_json(line, path, number, repeats)
            repeats.require_none(place)
            row = Row(place, source, source)
            if chooser.role.is_certain and isinstance(source, dict) and len(source) == 1:
                ((image, captions),) = source.items()  # a mapping, with one image on each line
                if is_picture(image) or image.isdecimal():
                    row.values = {"image": image, "caption": captions}
            yield row


def is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", *LINES) or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def open_json(text: str, path: Path, chooser: KeyChooser) -> OpenedFile:
    has_lines_ending = path.suffix.lower() in LINES and not re.match(r"\s*\[", text)
    if has_lines_ending or re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):
        return OpenedFile(JSON_LINES, _line_rows(text, path, chooser), chooser)
    document = parse_json(text, path, repeats=(repeats := RepeatedKeys()))
    opened = open_document(document, str(path), chooser)
    repeats.require_none(path)  # only now, so that a file that holds no captions can be skipped
    return replace(opened, document=document)
