"""Captions in JSON: COCO's layout, Karpathy's, records in a list or one to a line, and mappings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import as_written, image_id, is_picture
from captioning.base.textfiles import parse_json
from captioning.datasets.cells import Rejected, captions_in, is_caption
from captioning.datasets.columns import (
    FILES,
    FLAGS,
    find_columns,
    image_column,
    is_true,
    plain,
)
from captioning.datasets.keys import SAMPLE, require_keys, steps, unknown_layout, values_at
from captioning.datasets.records import Record, record_rows
from captioning.datasets.rows import (
    AS_USUAL,
    PARTS,
    Aliases,
    NotCaptions,
    Reading,
    ReadOptions,
    Row,
)

COCO, KARPATHY, RECORDS, MAPPING = "COCO JSON", "Karpathy JSON", "JSON records", "JSON object"
JSON_LINES = "JSON Lines"
LINES = (".jsonl", ".ndjson", ".jsonlines", ".ldjson")
WHAT = "COCO's captions (`annotations`), a Karpathy file (`images`), or a list of records"
WHAT_RESULTS = 'a list of {"image_id": ..., "caption": ...}'
MAX_KEYS = 100  # a document with more is a mapping, whose keys are images
WRAPPERS = "data results predictions outputs records rows items samples captions".split()


def _lowered(item: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in item.items()}


def entries(items: object, name: str, what: str) -> Iterator[tuple[str, dict[str, Any], object]]:
    """The objects of a list: each one's place, itself with its keys in lower case, and itself."""
    if not isinstance(items, list) or not items:
        raise CaptioningError(f"{name}: expected {what}")
    for number, item in enumerate(items, 1):
        place = f"{name}, entry {number}"
        if not isinstance(item, dict):
            raise CaptioningError(f"{place}: expected an object, not {item!r:.60}")
        yield place, _lowered(item), item


def _listed(items: list[Any], name: str, reading: Reading, options: ReadOptions) -> Iterator[Row]:
    records = (Record(f"{name}, entry {n}", item, item) for n, item in enumerate(items, 1))
    return record_rows(records, reading, options)


def _is_rejected(entry: dict[str, Any]) -> bool:
    return any(is_true(entry[key]) for key in entry if key.replace("_", "") in FLAGS)


def _aliases(image: dict[str, Any]) -> Aliases:
    keys = (key for key in ("imgid", "id", "image_id") if image.get(key) is not None)
    return tuple((plain(key), str(image[key])) for key in keys)


def _within(options: ReadOptions, *lists: str) -> ReadOptions:
    """A path may begin at the document, as `data[].caption` does, or at the record."""

    def shorter(key: str | None) -> str | None:
        first, *rest = steps(key or "") or ("",)
        return ".".join(rest) if rest and first.lower() in lists else key

    return replace(
        options, image_key=shorter(options.image_key), caption_key=shorter(options.caption_key)
    )


def _texts_at(record: object, key: str, place: str, reading: Reading) -> list[object]:
    return [t for value in values_at(record, key) for t in captions_in(value, place, reading)]


def _coco(document: dict[str, Any], name: str, options: ReadOptions) -> Iterator[Row]:
    """An image's key is one of `images`, and a caption's is one of `annotations`."""
    files: dict[str, str] = {}
    listed, said = document.get("images"), document["annotations"]
    file_key = None if options.image_key in ("id", "image_id") else options.image_key
    if options.caption_key:
        require_keys(said, name, Reading.NAMED, ReadOptions(caption_key=options.caption_key))
    if file_key:
        images = listed if isinstance(listed, list) else []
        require_keys(images, name, Reading.NAMED, ReadOptions(file_key))
    for place, image, source in entries(listed, f"{name}, images", "a list") if listed else ():
        written = as_written(image.get("id"), place)
        named = image.get("file_name") or image.get("coco_url")
        named = next(iter(values_at(source, file_key)), None) if file_key else named
        file = as_written(named or written, place)
        require(
            files.setdefault(image_id(written), file) == file,
            f"{place}: id {written} is that of an earlier image",
        )
        aliases = _aliases({"imgid": image.get("imgid")})
        aliases += (("filename", str(image["filename"])),) if image.get("filename") else ()
        yield Row(place, written, file, [], image.get("split"), aliases, source=source)
    for number, (place, entry, source) in enumerate(entries(said, name, WHAT)):
        if options.caption_key:
            texts = _texts_at(source, options.caption_key, place, Reading.NAMED)
        elif "caption" in entry:
            texts = captions_in(entry["caption"], place)
        elif number:
            raise CaptioningError(f"{place} has no `caption`")
        else:
            raise unknown_layout(said, f"{place} has no `caption`", Reading.NAMED, options)
        written = as_written(entry.get("image_id"), place)
        found = files.get(image_id(written)) if listed else written
        yield Row(place, written, found, texts, rejected=_is_rejected(entry), source=source)


def _karpathy(images: object, name: str, file_key: str | None) -> Iterator[Row]:
    for number, (place, image, source) in enumerate(entries(images, name, WHAT)):
        sentences = image.get("sentences")
        if not isinstance(sentences, list):
            fault = CaptioningError if number else NotCaptions
            raise fault(f"{place}: expected a list of `sentences`")
        texts = []
        sentences = [{"raw": s} if s is None or isinstance(s, str) else s for s in sentences]
        for _, sentence, _ in entries(sentences, place, "") if sentences else ():
            require("raw" in sentence, f"{place}: a sentence has no `raw` text")
            texts.append(Rejected(sentence["raw"]) if _is_rejected(sentence) else sentence["raw"])
        written = as_written(image.get("cocoid", image.get("filename")), place)
        file = as_written(image.get("filename", written), place)
        file = f"{str(image.get('filepath') or '').strip()}/{file}".lstrip("/")
        if file_key and file_key != "filename":
            written = file = as_written(next(iter(values_at(source, file_key)), None), place)
        yield Row(place, written, file, texts, image.get("split"), _aliases(image), source=source)


def _mapping(
    document: dict[Any, Any], name: str, reading: Reading, options: ReadOptions
) -> Iterator[Row]:
    values = list(document.values())
    require_keys(values, name, reading, options)
    first = next(iter(values_at(values[0], "")), None)
    known = not isinstance(first, dict) or is_caption(first, name, reading)
    if not (known or options.caption_key):
        fault = f"{name}: expected a caption for each image, or a key such as caption"
        raise unknown_layout(values, fault, reading, options, keyed_by_image=True)
    for key, value in document.items():
        image = as_written(key, name)
        place = f"{name}, image {image}"
        if options.caption_key:
            yield Row(
                place,
                image,
                image,
                _texts_at(value, options.caption_key, place, reading),
                source=key,
            )
        else:
            yield Row(place, image, image, captions_in(value, place, reading), source=key)


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _has(records: object, key: str) -> bool:
    return isinstance(records, list) and _are_records(records) and key in _lowered(records[0])


def _wrapped(
    keyed: dict[str, Any], name: str, reading: Reading, options: ReadOptions
) -> str | None:
    """The key under which the document's one list of records lies."""
    lists = [key for key, value in keyed.items() if _are_records(value) and len(keyed) < MAX_KEYS]
    if options.has_keys:
        inner = [_within(options, key) for key in lists]
        lists = [
            key
            for key, given in zip(lists, inner, strict=False)
            if values_at(keyed[key][:SAMPLE], given.caption_key or given.image_key or "")
        ]
    elif len(usual := [key for key in lists if key in (*WRAPPERS, "images", "annotations")]) == 1:
        return usual[0]
    if len(lists) != 1 or lists[0].isdecimal():
        return None
    first = keyed[lists[0]][0]  # in {"cat": [{"caption": "A cat"}]}, the key is the image
    names_image = options.image_key or image_column(first, reading) is not None
    is_mapping = not names_image and (options.caption_key or is_caption(first, name, reading))
    return None if is_mapping else lists[0]


def as_records(
    document: object, name: str, reading: Reading, options: ReadOptions
) -> tuple[list[Any], ReadOptions] | None:
    """The records of a list, bare or wrapped, or of a table in another shape that pandas writes."""
    if not isinstance(document, dict):
        return (
            (document, options) if isinstance(document, list) and _are_records(document) else None
        )
    keyed = _lowered(document)
    if not keyed or (all(map(is_picture, keyed)) and not options.image_key):
        return None
    if _has(keyed.get("annotations"), "image_id"):  # COCO's layout
        is_results = reading is Reading.RESULTS
        return (keyed["annotations"], _within(options, "annotations")) if is_results else None
    if _has(keyed.get("images"), "sentences") and not options.caption_key:  # Karpathy's
        return None
    records = _reshaped(document, name, reading, options)
    if records is None and (reading is not Reading.FOUND or options.has_keys):
        if key := _wrapped(keyed, name, reading, options):
            return keyed[key], _within(options, key)
        if options.image_key and values_at(document, options.image_key):
            return [document], options
        if options.image_key and all(isinstance(v, dict) for v in keyed.values()):
            return list(document.values()), options
    return None if records is None else (records, options)


def _reshaped(
    document: dict[Any, Any], name: str, reading: Reading, options: ReadOptions
) -> list[Any] | None:
    keyed, values = _lowered(document), list(document.values())
    header, table = keyed.get("columns"), keyed.get("data")
    if isinstance(header, list) and isinstance(table, list) and table:
        names = list(map(str, header))
        return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in table]
    given = all(key in document for key in filter(None, (options.image_key, options.caption_key)))
    columns = find_columns(document, name, reading, options) if given else None
    if columns and columns.texts:
        ids, texts = values[columns.file], values[columns.texts[0]]
        if isinstance(ids, dict) and isinstance(texts, dict) and ids.keys() == texts.keys():
            return [{k: v.get(i) for k, v in keyed.items() if isinstance(v, dict)} for i in ids]
        if isinstance(ids, list) and isinstance(texts, list) and len(ids) == len(texts) > 1:
            whole = {k: v for k, v in keyed.items() if isinstance(v, list) and len(v) == len(ids)}
            return [{k: v[i] for k, v in whole.items()} for i in range(len(ids))]
        if not _are_records(texts) or not find_columns(texts[0], name, reading):
            return [document]
    if reading is Reading.FOUND:
        return None
    if keyed.keys() <= PARTS.keys() and all(map(_are_records, values)):
        return [
            {**item, "split": part} if isinstance(item, dict) else item
            for part, items in keyed.items()
            for item in items
        ]
    named = [*FILES, "imageid"]  # then the outer keys only number the records
    if all(isinstance(v, dict) and any(plain(key) in named for key in v) for v in values):
        return values
    return None


def _is_one_record(keyed: dict[str, Any], reading: Reading) -> bool:
    """Rather than a mapping, whose keys would be images."""
    column = image_column(keyed, reading)
    return column is not None and not isinstance(list(keyed.values())[column], list | dict)


def document_rows(
    document: object, name: str, reading: Reading = Reading.NAMED, options: ReadOptions = AS_USUAL
) -> tuple[str, Iterator[Row]]:
    """The name of the layout, and its rows."""
    if found := as_records(document, name, reading, options):
        return RECORDS, _listed(found[0], name, reading, found[1])
    if isinstance(document, dict) and document:
        keyed = _lowered(document)
        if "annotations" in keyed or "images" in keyed:
            if "annotations" in keyed and reading is not Reading.RESULTS:
                return COCO, _coco(keyed, name, _within(options, "images", "annotations"))
            if "annotations" not in keyed:
                given = _within(options, "images")
                require_keys([keyed["images"]], name, reading, given)
                return KARPATHY, _karpathy(keyed["images"], name, given.image_key)
        elif len(keyed) < MAX_KEYS and _is_one_record(keyed, reading):
            return RECORDS, _listed([document], name, reading, options)
        elif all(map(is_picture, keyed)) or (
            reading is not Reading.FOUND
            and any(isinstance(value, str | list | tuple | dict) for value in keyed.values())
        ):
            return MAPPING, _mapping(document, name, reading, options)
    raise NotCaptions(f"{name}: expected {WHAT_RESULTS if reading is Reading.RESULTS else WHAT}")


def is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", *LINES) or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def _lines(text: str, path: Path, reading: Reading) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place, values = f"{path}, line {number}", parse_json(line, path, number)
            source = values
            if reading is not Reading.FOUND and isinstance(values, dict) and len(values) == 1:
                ((image, said),) = values.items()  # a mapping, written an image at a time
                if is_picture(image) or image.isdecimal():
                    values = {"image": image, "caption": said}
            yield Record(place, values, source)


def read_document(
    text: str, path: Path, reading: Reading, options: ReadOptions
) -> tuple[str, Iterator[Row]]:
    named_so = path.suffix.lower() in LINES and not re.match(r"\s*\[", text)
    if named_so or re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):
        return JSON_LINES, record_rows(_lines(text, path, reading), reading, options)
    return document_rows(parse_json(text, path), str(path), reading, options)
