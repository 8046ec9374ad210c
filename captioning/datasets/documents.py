"""Captions in JSON: COCO's layout, Karpathy's, records in a list or one to a line, and mappings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import as_written, image_id, is_picture
from captioning.base.textfiles import RepeatedKeys, parse_json
from captioning.datasets.cells import Rejected, captions_in, is_caption
from captioning.datasets.columns import (
    FLAGS,
    image_column,
    is_true,
    plain,
)
from captioning.datasets.keys import require_keys, unknown_layout, values_at
from captioning.datasets.records import Record, record_rows
from captioning.datasets.rows import (
    AS_USUAL,
    Aliases,
    CaptionRecord,
    NotCaptions,
    Reading,
    ReadOptions,
)
from captioning.datasets.shapes import MAX_KEYS, as_records, lowered, within

COCO, KARPATHY, RECORDS, MAPPING = "COCO JSON", "Karpathy JSON", "JSON records", "JSON object"
JSON_LINES = "JSON Lines"
LINES = (".jsonl", ".ndjson", ".jsonlines", ".ldjson")
WHAT = "COCO's captions (`annotations`), a Karpathy file (`images`), or a list of records"
WHAT_RESULTS = 'a list of {"image_id": ..., "caption": ...}'


def entries(items: object, name: str, what: str) -> Iterator[tuple[str, dict[str, Any], object]]:
    """The objects of a list: each one's place, itself with its keys in lower case, and itself."""
    if not isinstance(items, list) or not items:
        raise CaptioningError(f"{name}: expected {what}")
    for number, item in enumerate(items, 1):
        place = f"{name}, entry {number}"
        if not isinstance(item, dict):
            raise CaptioningError(f"{place}: expected an object, not {item!r:.60}")
        yield place, lowered(item), item


def _listed(
    items: list[Any], name: str, reading: Reading, options: ReadOptions
) -> Iterator[CaptionRecord]:
    records = (Record(f"{name}, entry {n}", item, item) for n, item in enumerate(items, 1))
    return record_rows(records, reading, options)


def _is_rejected(entry: dict[str, Any]) -> bool:
    return any(is_true(entry[key]) for key in entry if key.replace("_", "") in FLAGS)


def _aliases(image: dict[str, Any]) -> Aliases:
    keys = (key for key in ("imgid", "id", "image_id") if image.get(key) is not None)
    return tuple((plain(key), str(image[key])) for key in keys)


def _texts_at(record: object, key: str, place: str, reading: Reading) -> list[object]:
    return [t for value in values_at(record, key) for t in captions_in(value, place, reading)]


def _coco(document: dict[str, Any], name: str, options: ReadOptions) -> Iterator[CaptionRecord]:
    """An image's key is one of `images`, and a caption's is one of `annotations`."""
    files: dict[str, str] = {}
    listed, said = document.get("images"), document["annotations"]
    file_key = None if options.image_key in ("id", "image_id") else options.image_key
    if options.caption_key:
        require_keys([said], name, Reading.NAMED, ReadOptions(caption_key=options.caption_key))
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
        yield CaptionRecord(place, written, file, [], image.get("split"), aliases, source=source)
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
        yield CaptionRecord(
            place, written, found, texts, rejected=_is_rejected(entry), source=source
        )


def _karpathy(images: object, name: str, file_key: str | None) -> Iterator[CaptionRecord]:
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
        yield CaptionRecord(
            place, written, file, texts, image.get("split"), _aliases(image), source=source
        )


def _mapping(
    document: dict[Any, Any], name: str, reading: Reading, options: ReadOptions
) -> Iterator[CaptionRecord]:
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
            yield CaptionRecord(
                place,
                image,
                image,
                _texts_at(value, options.caption_key, place, reading),
                source=key,
            )
        else:
            yield CaptionRecord(place, image, image, captions_in(value, place, reading), source=key)


def _is_one_record(keyed: dict[str, Any], reading: Reading) -> bool:
    """Rather than a mapping, whose keys would be images."""
    column = image_column(keyed, reading)
    name = None if column is None else list(keyed.values())[column]
    return isinstance(name, str | int) and (" " not in str(name) or is_picture(str(name)))


def document_rows(
    document: object, name: str, reading: Reading = Reading.NAMED, options: ReadOptions = AS_USUAL
) -> tuple[str, Iterator[CaptionRecord]]:
    """The name of the layout, and its rows."""
    if found := as_records(document, name, reading, options):
        return RECORDS, _listed(found[0], name, reading, found[1])
    if isinstance(document, dict) and document:
        keyed = lowered(document)
        if "annotations" in keyed or "images" in keyed:
            if "annotations" in keyed and reading is not Reading.RESULTS:
                return COCO, _coco(keyed, name, within(options, "images", "annotations"))
            if "annotations" not in keyed:
                given = within(options, "images")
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
    repeats = RepeatedKeys()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place, values = f"{path}, line {number}", parse_json(line, path, number, repeats)
            repeats.require_none(place)
            source = values
            if reading is not Reading.FOUND and isinstance(values, dict) and len(values) == 1:
                ((image, said),) = values.items()  # a mapping, written an image at a time
                if is_picture(image) or image.isdecimal():
                    values = {"image": image, "caption": said}
            yield Record(place, values, source)


def read_document(
    text: str, path: Path, reading: Reading, options: ReadOptions
) -> tuple[str, Iterator[CaptionRecord]]:
    named_so = path.suffix.lower() in LINES and not re.match(r"\s*\[", text)
    if named_so or re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):
        return JSON_LINES, record_rows(_lines(text, path, reading), reading, options)
    repeats = RepeatedKeys()
    found = document_rows(parse_json(text, path, repeats=repeats), str(path), reading, options)
    repeats.require_none(path)  # only now, since a file that holds no captions is passed over
    return found
