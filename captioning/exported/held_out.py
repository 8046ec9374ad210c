"""`captioning split`: writes a held-out split as caption files, for training with other tools."""

import logging
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.new_folders import require_empty, undone_on_fault
from captioning.benchmark.concepts import BUILT_IN, Concepts
from captioning.benchmark.matching import Matcher
from captioning.benchmark.splitting import hold_out, without_leaks
from captioning.datasets.caption_files import CaptionedImage, CaptionFile
from captioning.datasets.copies import UNCHECKED
from captioning.datasets.dataset import PARTS, picture_numbers
from captioning.datasets.discovery import common_folder
from captioning.datasets.formats.tar import full_ending
from captioning.datasets.rewriting import Rewriter, coco_document
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.evaluation.coverage import OWN, WITH_NOUNS, split_info
from captioning.experiment.given_data import GivenData, read_data
from captioning.language.cache import CachedParser

log = logging.getLogger(__name__)

type Sets = Mapping[str, Mapping[str, str]]  # for each set, maps an image's file to its part


def _write_own(given: GivenData, file: CaptionFile, sets: Sets, folder: Path) -> None:
    rewriter, name = Rewriter(file), file.path.name
    if not rewriter.is_divisible:
        log.warning(
            "%s has records that each cover several images, so its sets are written only as COCO JSON",
            name,
        )
        return
    top, ending = common_folder(given.files), full_ending(file.path)
    whole = {image: part for key in PARTS for image, part in sets[key].items()}
    for key, parts in ({**sets, "all": whole} if rewriter.has_splits else sets).items():
        target = folder / key
        if len(given.files) > 1:
            target /= file.path.absolute().relative_to(top)
        elif not file.path.is_dir():
            target = folder / f"{key}{ending}"
        rewriter.write(target, lambda image: parts.get(given.origins.get((file.path, image), "")))  # noqa: B023


def write_split(
    data: Path,
    out: Path,
    names: str | None,
    group: str | None,
    concept_file: Path | None,
    reading: ReadOptions = AS_USUAL,
    pictures: Path | None = None,
) -> dict[str, Any]:
    concepts = Concepts(concept_file or BUILT_IN)
    listed = filter(None, map(str.strip, (names or "").split(",")))
    pairs = concepts.pairs(listed if group is None else concepts.group(group))
    require(pairs, "give at least one pair, as in --pairs black_cat")
    require_empty(out)
    given = read_data(data, reading, pictures)
    require(
        not given.files or not out.resolve().is_relative_to(data.resolve()),
        f"{out} lies inside the data folder, where it would be read as data: give another --out",
    )
    captions = [example.captions for example in given.examples]
    matcher = Matcher(pairs, CachedParser(given.parse))
    saying = matcher(captions) > 0
    source = np.array([example.source for example in given.examples])
    parts = without_leaks(
        hold_out(saying.any(1), source),
        matcher.all_words(captions).any(1),
        picture_numbers(given.examples),
        np.flatnonzero(source != "train"),
    )
    rows = dict(zip(PARTS, parts, strict=True))
    for part, images in rows.items():
        require(
            len(images) > 1,
            f"these pairs leave {len(images)} {part} images, but at least 2 are needed: `captioning pairs` "
            "proposes pairs that fit",
        )
    has_a_part = np.any(matcher.parts(captions), axis=(0, 2))
    rows[WITH_NOUNS] = np.flatnonzero((source != "train") & has_a_part)
    by_pair = {
        pair.name: {part: int(saying[rows[part], column].sum()) for part in PARTS[1:]}
        for column, pair in enumerate(pairs)
    }
    test_ids, sets = [given.examples[image].id for image in rows["test"]], {}
    with undone_on_fault(out):
        for key, images in rows.items():
            examples = [given.examples[image] for image in images]
            entries = [CaptionedImage(e.id, e.file, list(e.captions)) for e in examples]
            document = coco_document(entries)
            document["info"] = split_info(list(by_pair), test_ids if key == WITH_NOUNS else None)
            write_json(out / f"{key}.json", document)
            sets[key] = {example.file: key.partition("_")[0] for example in examples}
        for file in given.files:
            _write_own(given, file, sets, out / OWN)
    return {
        **{key: len(images) for key, images in rows.items()},
        "pairs": by_pair,
        UNCHECKED: given.unchecked,
        "layout": given.files[0].layout if (out / OWN).exists() else None,
    }


def show_split(found: dict[str, Any], out: Path) -> str:
    lines = [f"{out / key}.json: {found[key]:,} images" for key in (*PARTS, WITH_NOUNS)]
    lines += (
        f"  {name}: {n['test']:,} test, {n['val']:,} val" for name, n in found["pairs"].items()
    )
    if found[UNCHECKED]:
        lines.append(f"Copies were not checked for {found[UNCHECKED]:,} images.")
    if found["layout"]:
        lines.append(f"{out / OWN} has the same sets in the data's own layout ({found['layout']}).")
    images = shlex.quote(f"{out / WITH_NOUNS}.json")
    lines.append(f"Next: captioning caption {images} --images DIR --model MODEL --json")
    return "\n".join(lines)
