"""Results and references as users have them."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from captioning.data.flickr8k import read_token_file
from captioning.data.folders import Loaded
from captioning.errors import CaptioningError, require
from captioning.textfiles import read_json

MAX_CHARACTERS = 1000  # parsing time grows steeply with length

type Source = str | PathLike[str] | list[Any] | dict[str, Any]  # a file, or its parsed JSON
type ByImage = dict[str, list[str]]


def image_id(value: object, place: str) -> str:
    """42, 42.0, "42" and "000042" are one image; names match in any letter case."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    require(
        isinstance(value, str | int) and not isinstance(value, bool) and str(value).strip(),
        f"{place}: image_id must be a whole number or a name, not {value!r}",
    )
    text = str(value).strip().lower()
    return text.lstrip("0") or "0" if text.isdecimal() else text


def _caption(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise CaptioningError(f"{place}: a caption must be text, not {value!r:.60}")
    require(
        len(value) <= MAX_CHARACTERS,
        f"{place}: a caption has {len(value):,} characters; the limit is {MAX_CHARACTERS:,}",
    )
    return " ".join(value.split())


def _entries(items: object, name: str, what: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(items, list) or not items:
        raise CaptioningError(f"{name}: expected {what}")
    for number, item in enumerate(items, 1):
        place = f"{name}, entry {number}"
        if not isinstance(item, dict):
            raise CaptioningError(f"{place}: expected an object, not {item!r:.60}")
        yield place, {str(key).lower(): value for key, value in item.items()}


def _open(source: Source, role: str) -> tuple[Any, str]:
    if isinstance(source, str | PathLike):
        return read_json(Path(source)), str(source)
    return source, role


def read_results(source: Source) -> ByImage:
    """COCO's results format, with one `caption` or a ranked list of `captions` for each image."""
    document, name = _open(source, "the results")
    if isinstance(document, dict):
        document = document.get("annotations")
    results: ByImage = {}
    for place, entry in _entries(document, name, 'a list of {"image_id": ..., "caption": ...}'):
        image = image_id(entry.get("image_id"), place)
        require(
            image not in results,
            f"{place}: image {image} has an earlier entry; give ranked captions as one list, `captions`",
        )
        require(
            "captions" in entry or "caption" in entry, f"{place} has no `caption` or `captions`"
        )
        ranked = entry["captions"] if "captions" in entry else [entry["caption"]]
        require(isinstance(ranked, list), f"{place}: `captions` must be a list, best first")
        results[image] = [_caption(text, place) for text in ranked] or [""]
    return results


def _references(source: Source) -> Iterator[tuple[object, object, str]]:
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".txt":
        for name, texts in read_token_file(Path(source), Loaded()).items():
            yield from ((name, text, f"{source}, image {name}") for text in texts)
        return
    document, name = _open(source, "the references")
    what = "COCO's captions (`annotations`), a Karpathy file (`images`) or Flickr8k's token file"
    if isinstance(document, dict) and "annotations" not in document:
        for place, image in _entries(document.get("images"), name, what):
            for _, sentence in _entries(image.get("sentences"), place, "a list of `sentences`"):
                yield image.get("cocoid", image.get("filename")), sentence.get("raw"), place
    else:
        items = document["annotations"] if isinstance(document, dict) else document
        for place, entry in _entries(items, name, what):
            yield entry.get("image_id"), entry.get("caption"), place


def read_references(source: Source) -> ByImage:
    references: ByImage = {}
    for image, text, place in _references(source):
        references.setdefault(image_id(image, place), []).append(_caption(text, place))
    return references
