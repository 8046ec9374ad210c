"""Captions in JSON: COCO's layout, Karpathy's, and records, in a list or one to a line."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import as_written, image_id, is_picture
from captioning.base.textfiles import parse_json
from captioning.datasets.rows import NotCaptions, Row, find_columns

type Entries = Iterator[tuple[str, dict[str, Any]]]

COCO, KARPATHY, RECORDS = "COCO JSON", "Karpathy JSON", "JSON records"
LINES = (".jsonl", ".ndjson")
WHAT = "COCO's captions (`annotations`), a Karpathy file (`images`), or a list of records"


def _objects(items: Iterable[tuple[str, object]]) -> Entries:
    for place, item in items:
        if not isinstance(item, dict):
            raise CaptioningError(f"{place}: expected an object, not {item!r:.60}")
        yield place, {str(key).strip().lower(): value for key, value in item.items()}


def entries(items: object, name: str, what: str) -> Entries:
    """The objects of a list, each with its place, and with its keys in lower case."""
    if not isinstance(items, list) or not items:
        raise CaptioningError(f"{name}: expected {what}")
    return _objects((f"{name}, entry {number}", item) for number, item in enumerate(items, 1))


def _texts(value: object) -> list[object]:
    texts = value if isinstance(value, list) else [value]
    return [text.get("raw", text) if isinstance(text, dict) else text for text in texts]


def _records(records: Entries) -> Iterator[Row]:
    for number, (place, record) in enumerate(records):
        columns, values = find_columns(record, place), list(record.values())
        if columns is None:
            raise (CaptioningError if number else NotCaptions)(
                f"{place}: expected keys for an image (such as file_name or image_id) and a caption "
                f"(such as text or caption), not {', '.join(record)[:80] or 'none'}"
            )
        texts = [text for column in columns.texts for text in _texts(values[column])]
        split = None if columns.split is None else values[columns.split]
        image, file = (as_written(values[column], place) for column in (columns.id, columns.file))
        yield Row(place, image, file, texts, split)


def _coco(document: dict[str, Any], name: str) -> Iterator[Row]:
    files: dict[str, str] = {}
    listed = document.get("images")
    for place, image in entries(listed, f"{name}, images", "a list") if listed else ():
        written = as_written(image.get("id"), place)
        file = as_written(image.get("file_name") or image.get("coco_url") or written, place)
        require(
            files.setdefault(image_id(written), file) == file,
            f"{place}: id {written} is that of an earlier image",
        )
        yield Row(place, written, file, [], image.get("split"))
    for number, (place, entry) in enumerate(entries(document["annotations"], name, WHAT)):
        if "caption" not in entry:
            raise (CaptioningError if number else NotCaptions)(f"{place} has no `caption`")
        written = as_written(entry.get("image_id"), place)
        found = files.get(image_id(written)) if listed else written
        yield Row(place, written, found, [entry["caption"]])


def _karpathy(images: object, name: str) -> Iterator[Row]:
    for number, (place, image) in enumerate(entries(images, name, WHAT)):
        sentences = image.get("sentences")
        if not isinstance(sentences, list):
            fault = CaptioningError if number else NotCaptions
            raise fault(f"{place}: expected a list of `sentences`")
        texts = []
        for _, sentence in entries(sentences, place, "") if sentences else ():
            require("raw" in sentence, f"{place}: a sentence has no `raw` text")
            texts.append(sentence["raw"])
        written = as_written(image.get("cocoid", image.get("filename")), place)
        file = as_written(image.get("filename", written), place)
        folder = str(image.get("filepath") or "").strip()
        yield Row(place, written, f"{folder}/{file}".lstrip("/"), texts, image.get("split"))


def document_rows(document: object, name: str) -> tuple[str, Iterator[Row]]:
    """The name of the layout, and its rows."""
    if isinstance(document, list) and document and isinstance(document[0], dict):
        return RECORDS, _records(entries(document, name, WHAT))
    if isinstance(document, dict) and document:
        ((_, keyed),) = _objects([(name, document)])
        if "annotations" in keyed:
            return COCO, _coco(keyed, name)
        if "images" in keyed:
            return KARPATHY, _karpathy(keyed["images"], name)
        if all(map(is_picture, keyed)):
            named = ((key.strip(), _texts(value)) for key, value in document.items())
            return RECORDS, (Row(f"{name}, image {k}", k, k, texts) for k, texts in named)
        if find_columns(keyed, name):
            return RECORDS, _records(_objects([(name, document)]))
    raise NotCaptions(f"{name}: expected {WHAT}")


def is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", *LINES) or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def read_document(text: str, path: Path) -> tuple[str, Iterator[Row]]:
    named_so = path.suffix.lower() in LINES and not re.match(r"\s*\[", text)
    if named_so or re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):
        lines = (
            (f"{path}, line {number}", parse_json(line, path, number))
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip()
        )
        return "JSON Lines", _records(_objects(lines))
    return document_rows(parse_json(text, path), str(path))
