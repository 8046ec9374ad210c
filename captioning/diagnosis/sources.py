"""Read minimal pairs from a user's file, or build them from reference captions."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from captioning.base.errors import CaptioningError, require
from captioning.benchmark.concepts import Pair
from captioning.benchmark.matching import Matcher
from captioning.datasets.caption_files import read_records, unique_ids
from captioning.datasets.discovery import caption_files_at, joined
from captioning.datasets.formats import open_file
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.errors import MissingKey
from captioning.datasets.records import CaptionRecord
from captioning.datasets.records.cleaning import Cleaner
from captioning.datasets.rows import ReadOptions, is_blank
from captioning.diagnosis.minimal_pairs import (
    SEED,
    MinimalPair,
    build_minimal_pairs,
    with_shuffled_pictures,
)
from captioning.evaluation.pictures import find_pictures
from captioning.language.cache import CachedParser
from captioning.language.tokens import words

NEGATIVE = "negative_caption"


class ContrastSet(NamedTuple):
    """The minimal pairs of one row of results, and the file of each of their images."""

    pairs: Sequence[MinimalPair]
    pictures: Mapping[str, Path]


def _with_pictures(
    pairs: Sequence[MinimalPair], folder: Path, files: Mapping[str, str]
) -> ContrastSet:
    images = sorted({image for pair in pairs for image in (pair.image, *pair.others)})
    paths = find_pictures(folder, [files.get(image, image) for image in images])
    return ContrastSet(pairs, dict(zip(images, paths, strict=True)))


def _texts(path: Path, reading: ReadOptions, key: str) -> Iterator[tuple[CaptionRecord, str]]:
    clean, chooser = Cleaner(reading.raw), KeyChooser(options=replace(reading, caption_key=key))
    for record in read_records(open_file(path, chooser)):
        place = record.row.place
        texts = [clean(text, place) for text in record.texts if not is_blank(text)]
        require(len(texts) == 1 and words(texts[0]), f"{place}: expected one caption under {key}")
        yield record, texts[0]


def read_minimal_pairs(
    path: Path, images: Path | None, reading: ReadOptions, limit: int | None
) -> ContrastSet:
    """Read SugarCrepe's layout, in which a record has `filename`, `caption` and `negative_caption`."""
    try:
        negatives = [text for _, text in _texts(path, reading, NEGATIVE)]
    except MissingKey as error:
        if error.wrong != NEGATIVE:
            raise
        raise CaptioningError(
            f"{path} has no {NEGATIVE}. To build minimal pairs from its captions, give --pairs"
        ) from None
    pairs = []
    captions = _texts(path, reading, reading.caption_key or "caption")
    for (record, text), negative in zip(captions, negatives, strict=True):
        require(text != negative, f"{record.row.place}: the two captions are the same")
        pairs.append(MinimalPair(record.file or record.id, text, negative))
    if limit and len(pairs) > limit:
        pairs = random.Random(SEED).sample(sorted(pairs, key=repr), limit)
    require(
        len({pair.image for pair in pairs}) > 1,
        f"{path}: it takes two pictures at least to shuffle them",
    )
    return _with_pictures(with_shuffled_pictures(pairs), images or path.parent, {})


def from_references(
    path: Path,
    images: Path | None,
    reading: ReadOptions,
    limit: int | None,
    pairs: Sequence[Pair],
    parser: CachedParser,
) -> dict[str, ContrastSet]:
    """Build each pair's minimal pairs. A wrong picture has the noun, and not the modifier."""
    file = joined(path, caption_files_at(path, True, reading))
    entries = dict(zip(unique_ids(file.entries), file.entries, strict=True))
    references = {image: entry.captions for image, entry in entries.items()}
    files = {image: entry.file for image, entry in entries.items()}
    matcher, truths, names = Matcher(pairs, parser), list(references.values()), np.array([*entries])
    shown = matcher(truths) > 0
    noun_only = (matcher.nouns(truths) > 0) & (matcher.modifiers(truths) == 0)

    def drawn(chosen: Sequence[str]) -> list[str]:
        return random.Random(SEED).sample(chosen, min(len(chosen), limit or len(chosen)))

    folder, found = images or (path if path.is_dir() else file.folder), {}
    for column, pair in enumerate(pairs):
        right, wrong = (drawn(names[mask[:, column]].tolist()) for mask in (shown, noun_only))
        built = build_minimal_pairs(pair, references, right, wrong, parser, others=1)
        require(
            built,
            f"{path} gives no minimal pair for {pair.name}. That takes an image whose captions say "
            f"it, and another whose captions say {pair.noun.name} with another word in place of "
            f"{pair.other.name}",
        )
        found[pair.name] = _with_pictures(built, folder, files)
    return found
