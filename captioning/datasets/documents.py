"""Captions in JSON: COCO's layout, Karpathy's, records in a list or one to a line, and mappings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import as_written, image_id, is_picture
from captioning.base.textfiles import parse_json
from captioning.datasets.cells import Rejected, captions_in
from captioning.datasets.columns import FILES, FLAGS, find_columns, is_true, plain
from captioning.datasets.records import Record, record_rows
from captioning.datasets.rows import PARTS, Aliases, NotCaptions, Reading, Row

COCO, KARPATHY, RECORDS, MAPPING = "COCO JSON", "Karpathy JSON", "JSON records", "JSON object"
JSON_LINES = "JSON Lines"
LINES = (".jsonl", ".ndjson")
WHAT = "COCO's captions (`annotations`), a Karpathy file (`images`), or a list of records"
WHAT_RESULTS = 'a list of {"image_id": ..., "caption": ...}'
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


def _listed(items: list[Any], name: str, reading: Reading) -> Iterator[Row]:
    numbered = enumerate(items, 1)
    return record_rows((Record(f"{name}, entry {n}", item, item) for n, item in numbered), reading)


def _is_rejected(entry: dict[str, Any]) -> bool:
    return any(is_true(entry[key]) for key in entry if key.replace("_", "") in FLAGS)


def _aliases(image: dict[str, Any]) -> Aliases:
    keys = (key for key in ("imgid", "id", "image_id") if image.get(key) is not None)
    return tuple((plain(key), str(image[key])) for key in keys)


def _coco(document: dict[str, Any], name: str) -> Iterator[Row]:
    files: dict[str, str] = {}
    listed = document.get("images")
    for place, image, source in entries(listed, f"{name}, images", "a list") if listed else ():
        written = as_written(image.get("id"), place)
        named = image.get("file_name") or image.get("coco_url")
        file = as_written(named or written, place)
        require(
            files.setdefault(image_id(written), file) == file,
            f"{place}: id {written} is that of an earlier image",
        )
        aliases = _aliases({"imgid": image.get("imgid")})
        aliases += (("filename", str(image["filename"])),) if image.get("filename") else ()
        yield Row(place, written, file, [], image.get("split"), aliases, source=source)
    for number, (place, entry, source) in enumerate(entries(document["annotations"], name, WHAT)):
        if "caption" not in entry:
            raise (CaptioningError if number else NotCaptions)(f"{place} has no `caption`")
        written = as_written(entry.get("image_id"), place)
        found = files.get(image_id(written)) if listed else written
        texts = captions_in(entry["caption"], place)
        yield Row(place, written, found, texts, rejected=_is_rejected(entry), source=source)


def _karpathy(images: object, name: str) -> Iterator[Row]:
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
        yield Row(place, written, file, texts, image.get("split"), _aliases(image), source=source)


def _mapping(document: dict[Any, Any], name: str, reading: Reading) -> Iterator[Row]:
    for key, value in document.items():
        image = as_written(key, name)
        place = f"{name}, image {image}"
        yield Row(place, image, image, captions_in(value, place, reading), source=key)


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def as_records(document: object, name: str, reading: Reading) -> list[Any] | None:
    """The records of a list, bare or wrapped, or of a table in another shape that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) and _are_records(document) else None
    keyed, values = _lowered(document), list(document.values())
    if reading is Reading.RESULTS and _are_records(keyed.get("annotations")):
        return list(keyed["annotations"])
    if not keyed or "annotations" in keyed or _are_records(keyed.get("images")):
        return None
    if all(map(is_picture, keyed)):
        return None
    header, table = keyed.get("columns"), keyed.get("data")
    if isinstance(header, list) and isinstance(table, list) and table:
        names = list(map(str, header))
        return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in table]
    if columns := find_columns(keyed, name, reading):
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
    if len(wrapped := [key for key in WRAPPERS if _are_records(keyed.get(key))]) == 1:
        return list(keyed[wrapped[0]])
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


def document_rows(
    document: object, name: str, reading: Reading = Reading.NAMED
) -> tuple[str, Iterator[Row]]:
    """The name of the layout, and its rows."""
    if records := as_records(document, name, reading):
        return RECORDS, _listed(records, name, reading)
    if isinstance(document, dict) and document:
        keyed = _lowered(document)
        if "annotations" in keyed or "images" in keyed:
            if "annotations" in keyed and reading is not Reading.RESULTS:
                return COCO, _coco(keyed, name)
            if "annotations" not in keyed:
                return KARPATHY, _karpathy(keyed["images"], name)
        elif all(map(is_picture, keyed)) or (
            reading is not Reading.FOUND
            and any(isinstance(value, str | list | tuple | dict) for value in keyed.values())
        ):
            return MAPPING, _mapping(document, name, reading)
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


def read_document(text: str, path: Path, reading: Reading) -> tuple[str, Iterator[Row]]:
    named_so = path.suffix.lower() in LINES and not re.match(r"\s*\[", text)
    if named_so or re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):
        return JSON_LINES, record_rows(_lines(text, path, reading), reading)
    return document_rows(parse_json(text, path), str(path), reading)
