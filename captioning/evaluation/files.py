"""Results and references as users have them."""

from os import PathLike
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.names import image_id as image_id
from captioning.base.textfiles import read_json
from captioning.datasets.caption_files import read_rows
from captioning.datasets.documents import document_rows, entries
from captioning.datasets.rows import clean_caption

type Source = str | PathLike[str] | list[Any] | dict[str, Any]  # a file, or its parsed JSON
type ByImage = dict[str, list[str]]


def read_results(source: Source) -> ByImage:
    """COCO's results format, with one `caption` or a ranked list of `captions` for each image."""
    document: Any
    document, name = source, "the results"
    if isinstance(source, str | PathLike):
        document, name = read_json(Path(source)), str(source)
    if isinstance(document, dict):
        document = document.get("annotations")
    results: ByImage = {}
    for place, entry in entries(document, name, 'a list of {"image_id": ..., "caption": ...}'):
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
        results[image] = [clean_caption(text, place) for text in ranked] or [""]
    return results


def read_references(source: Source) -> ByImage:
    """Any caption file that the pipeline trains on."""
    if isinstance(source, str | PathLike):
        _, rows = read_rows(Path(source))
    else:
        _, rows = document_rows(source, "the references")
    references: ByImage = {}
    for row in rows:
        for text in row.texts:
            references.setdefault(image_id(row.id), []).append(clean_caption(text, row.place))
    return references
