"""Results and references as users have them."""

import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from captioning.base.errors import require, some
from captioning.base.names import image_id as image_id
from captioning.datasets.caption_files import (
    EMPTY,
    REJECTED,
    CaptionFile,
    Entry,
    collect_rows,
    read_rows,
)
from captioning.datasets.discovery import caption_files_at, joined
from captioning.datasets.documents import document_rows
from captioning.datasets.oddities import warn_of_oddities
from captioning.datasets.rows import MAX_SCORED, Reading, clean_caption
from captioning.evaluation.ids import ReferenceIds

log = logging.getLogger(__name__)

type Source = str | PathLike[str] | list[Any] | dict[Any, Any]  # a file, or its parsed JSON
type ByImage = dict[str, list[str]]


def _results(source: Source) -> tuple[ByImage, str]:
    """With the name of the column that the ids are from, where the file has one."""
    if isinstance(source, str | PathLike):
        _, rows = read_rows(Path(source), Reading.RESULTS)
    else:
        _, rows = document_rows(source, "the results", Reading.RESULTS)
    results: ByImage = {}
    column = ""
    for row in rows:
        if row.file is None or row.source == []:  # in a folder: a text alone, or a picture alone
            continue
        image = image_id(row.id)
        require(
            image not in results,
            f"{row.place}: image {image} has an earlier entry; give ranked captions as one "
            "list, `captions`",
        )
        results[image] = [clean_caption(text, row.place, MAX_SCORED) for text in row.texts] or [""]
        column = column or next((name for name, value in row.aliases if value == row.id), "")
    require(results, f"{source!s:.200} has no caption")
    return results, column


def read_results(source: Source) -> ByImage:
    """One caption, or a ranked list of them, for each image."""
    return _results(source)[0]


def read_results_for(
    source: Source, ids: Sequence[str], files: Sequence[str]
) -> dict[int, list[str]]:
    """By the rows of a data set's images. Captions of other images are passed over."""
    results, column = _results(source)
    known = ReferenceIds(list(map(Entry, ids, files)))
    rows = {key: row for row, key in enumerate(known.entries)}
    names = list(filter(known.knows, results))
    return {
        rows[key]: results[name] for name, key in known.match(names, str(source), column).items()
    }


def _references(source: Source) -> CaptionFile:
    if isinstance(source, str | PathLike):
        return joined(Path(source), caption_files_at(Path(source), scoring=True))
    name = "the references"
    return collect_rows(Path(name), *document_rows(source, name), scoring=True)


def read_references(source: Source) -> ByImage:
    """Any caption file that the pipeline trains on."""
    entries = ReferenceIds(_references(source).entries).entries
    return {image: entry.captions for image, entry in entries.items()}


def read_matched(
    sources: Mapping[str, Source], references: Source
) -> tuple[dict[str, ByImage], ByImage, dict[str, str]]:
    """Each system's captions under the references' ids, the references, and those images' files."""
    given = {name: _results(source) for name, source in sources.items()}
    file = _references(references)
    for reason in (EMPTY, REJECTED):
        if places := file.left_out.get(reason):
            log.warning("left out %s (%d): %s", reason, len(places), some(places))
    ids = ReferenceIds([*file.entries, *file.emptied])
    truths = {image: entry.captions for image, entry in ids.entries.items() if entry.captions}
    systems = {}
    for name, (results, column) in given.items():
        images = ids.match(results, name, column)
        systems[name] = {images[i]: said for i, said in results.items() if images[i] in truths}
        if lost := [image for image in results if images[image] not in truths]:
            message = f"{name}: no reference is left for {len(lost)} of its images: {some(lost)}"
            require(systems[name], message)
            log.warning("%s. They are not scored", message)
        warn_of_oddities(name, systems[name].values(), references=False)
    scored = {image for results in systems.values() for image in results}
    warn_of_oddities(file.path, [said for image, said in truths.items() if image in scored])
    return systems, truths, {image: ids.entries[image].file for image in scored}
