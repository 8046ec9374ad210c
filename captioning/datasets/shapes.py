"""Finding a JSON document's records: in a list, under a key, or laid out by columns or parts."""

from dataclasses import replace
from typing import Any

from captioning.base.names import is_picture
from captioning.datasets.cells import is_caption
from captioning.datasets.columns import (
    FILES,
    find_columns,
    holds_captions,
    image_column,
    plain,
)
from captioning.datasets.keys import SAMPLE, steps, values_at
from captioning.datasets.rows import (
    PARTS,
    Reading,
    ReadOptions,
)

MAX_KEYS = 100  # a document with more is a mapping, whose keys are images
WRAPPERS = "data results predictions outputs records rows items samples captions".split()


def lowered(item: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in item.items()}


def within(options: ReadOptions, *lists: str) -> ReadOptions:
    """A path may begin at the document, as `data[].caption` does, or at the record."""

    def shorter(key: str | None) -> str | None:
        first, *rest = steps(key or "") or ("",)
        return ".".join(rest) if rest and first.lower() in lists else key

    return replace(
        options, image_key=shorter(options.image_key), caption_key=shorter(options.caption_key)
    )


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _has(records: object, key: str) -> bool:
    return isinstance(records, list) and _are_records(records) and key in lowered(records[0])


def _wrapped(
    keyed: dict[str, Any], name: str, reading: Reading, options: ReadOptions
) -> tuple[list[Any], ReadOptions] | None:
    """The document's one list of records, which lies under a key, or two."""
    lists = {key: (v, within(options, key)) for key, v in keyed.items() if _are_records(v)} or {
        key: (inner, within(within(options, outer), key))
        for outer, value in keyed.items()
        if isinstance(value, dict) and not outer.isdecimal()
        for key, inner in lowered(value).items()
        if _are_records(inner)
        and (options.image_key or image_column(inner[0], reading) is not None)
    }
    if options.has_keys:
        lists = {
            key: (records, given)
            for key, (records, given) in lists.items()
            if values_at(records[:SAMPLE], given.caption_key or given.image_key or "")
        }
    elif len(usual := lists.keys() & {*WRAPPERS, "images", "annotations"}) == 1:
        return lists[usual.pop()]
    if len(lists) != 1 or min(lists).isdecimal():
        return None
    ((records, given),) = lists.values()
    if options.image_key or image_column(records[0], reading) is not None:
        return records, given
    # In {"cat": [{"caption": "A cat"}]}, the key is the image.
    return (
        None if options.caption_key or is_caption(records[0], name, reading) else (records, given)
    )


def _coco_results(keyed: dict[str, Any]) -> list[Any]:
    """With the file that the results' own list of images gives each id."""
    if not _has(keyed.get("images"), "file_name"):
        return list(keyed["annotations"])
    images = (lowered(image) for image in keyed["images"] if isinstance(image, dict))
    files = {str(image.get("id")): image.get("file_name") for image in images}
    return [
        {"file_name": files.get(str(each.get("image_id"))), **each}
        if isinstance(each, dict)
        else each
        for each in keyed["annotations"]
    ]


def _keyed_results(document: dict[Any, Any], options: ReadOptions) -> list[Any] | None:
    """`{"7": {"caption": ...}}`, where the inner keys may name the image too."""
    inner = [v[0] if isinstance(v, list) and len(v) == 1 else v for v in document.values()]
    if not all(isinstance(each, dict) for each in inner):
        return None
    if not (options.has_keys or any(map(holds_captions, map(str, inner[0])))):
        return None
    return [{"outer key": key, **each} for key, each in zip(document, inner, strict=True)]


def as_records(
    document: object, name: str, reading: Reading, options: ReadOptions
) -> tuple[list[Any], ReadOptions] | None:
    """The records of a list, bare or wrapped, or of a table in another shape that pandas writes."""
    if not isinstance(document, dict):
        return (
            (document, options) if isinstance(document, list) and _are_records(document) else None
        )
    keyed, is_results = lowered(document), reading is Reading.RESULTS
    if _has(keyed.get("annotations"), "image_id"):
        return (_coco_results(keyed), within(options, "annotations")) if is_results else None
    if not keyed or (_has(keyed.get("images"), "sentences") and not options.caption_key):
        return None
    by_image = all(is_picture(key) or key.isdecimal() for key in keyed)
    if is_results and by_image and (records := _keyed_results(document, options)):
        return records, options
    if all(map(is_picture, keyed)) and not options.image_key:
        return None
    if records := _reshaped(document, name, reading, options):
        return records, options
    if reading is Reading.FOUND and not options.has_keys:
        return None
    image, caption = options.image_key or "", options.caption_key or ""
    # Keys that begin differently and both lead somewhere make the document itself one record.
    is_record = steps(image)[:1] != steps(caption)[:1] and all(
        key and values_at(document, key) for key in (image, caption)
    )
    if (
        not is_record
        and len(keyed) < MAX_KEYS
        and (wrapped := _wrapped(keyed, name, reading, options))
    ):
        return wrapped
    if image and values_at(document, image):
        return [document], options
    if image and all(isinstance(value, dict) for value in keyed.values()):
        return list(document.values()), options
    return None


def _reshaped(
    document: dict[Any, Any], name: str, reading: Reading, options: ReadOptions
) -> list[Any] | None:
    keyed, values = lowered(document), list(document.values())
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
