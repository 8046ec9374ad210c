"""`captioning split`: a held-out split as caption files, for those who train elsewhere."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.new_folders import require_empty, undone_on_fault
from captioning.benchmark.concepts import BUILT_IN, Concepts, Pair
from captioning.benchmark.splitting import hold_out
from captioning.datasets.caption_files import CaptionFile, Entry
from captioning.datasets.dataset import PARTS
from captioning.datasets.packed import TARS
from captioning.datasets.rewriting import Rewriter, coco_document
from captioning.experiment.given_data import GivenData, read_data
from captioning.language.cache import CachedParser
from captioning.language.tokens import pieces

OWN = "own"
WITH_NOUNS = "test_with_nouns"  # the test images, and those that net recall sets against them

type Sets = Mapping[str, Mapping[str, str]]  # for each set: its images' files, and their parts


def _matches(
    given: GivenData, pairs: Sequence[Pair]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """[images, pairs] for each pair, and [images] for any of their nouns."""
    saying = np.zeros((len(given.examples), len(pairs)), bool)
    nouns = np.zeros(len(saying), bool)
    candidates: dict[str, list[int]] = {}
    for image, example in enumerate(given.examples):
        for text in example.captions:
            words = {piece for piece, _ in pieces(text)}
            nouns[image] |= any(pair.noun.may_be_in(words) for pair in pairs)
            if any(pair.may_be_in(words) for pair in pairs):
                candidates.setdefault(text, []).append(image)
    for text, parse in CachedParser(given.parse).each(candidates):
        saying[candidates[text]] |= [pair.is_in(parse) for pair in pairs]
    return saying, nouns


def _write_own(given: GivenData, file: CaptionFile, sets: Sets, folder: Path) -> None:
    rewriter, name = Rewriter(file), file.path.name
    top = os.path.commonpath([each.path.absolute().parent for each in given.files])
    ending = next((e for e in TARS if name.lower().endswith(e)), file.path.suffix)
    whole = {image: part for key in PARTS for image, part in sets[key].items()}
    for key, parts in ({**sets, "all": whole} if rewriter.has_splits else sets).items():
        target = folder / key
        if len(given.files) > 1:
            target /= file.path.absolute().relative_to(top)
        elif not file.path.is_dir():
            target = folder / f"{key}{ending}"
        rewriter.write(target, lambda image: parts.get(given.origins.get((file.path, image), "")))  # noqa: B023


def write_split(
    data: Path, out: Path, names: str | None, group: str | None, concept_file: Path | None
) -> dict[str, Any]:
    concepts = Concepts(concept_file or BUILT_IN)
    listed = filter(None, map(str.strip, (names or "").split(",")))
    pairs = concepts.pairs(listed if group is None else concepts.group(group))
    require(pairs, "give at least one pair, as in --pairs black_cat")
    require_empty(out)
    given = read_data(data)
    require(
        not given.files or not out.resolve().is_relative_to(data.resolve()),
        f"{out} lies inside the data folder, where it would be read as data: give another --out",
    )
    saying, nouns = _matches(given, pairs)
    source = np.array([example.source for example in given.examples])
    rows = dict(zip(PARTS, hold_out(saying.any(1), source), strict=True))
    for part, images in rows.items():
        require(
            len(images) > 1,
            f"these pairs leave {len(images)} {part} images, and it needs 2: `captioning pairs` "
            "proposes pairs that fit",
        )
    rows[WITH_NOUNS] = np.flatnonzero((source != "train") & (nouns | saying.any(1)))
    sets = {}
    with undone_on_fault(out):
        for key, images in rows.items():
            examples = [given.examples[image] for image in images]
            entries = [Entry(e.id, e.file, list(e.captions)) for e in examples]
            write_json(out / f"{key}.json", coco_document(entries))
            sets[key] = {example.file: key.partition("_")[0] for example in examples}
        for file in given.files:
            _write_own(given, file, sets, out / OWN)
    return {
        **{key: len(images) for key, images in rows.items()},
        "pairs": {
            pair.name: {part: int(saying[rows[part], column].sum()) for part in PARTS[1:]}
            for column, pair in enumerate(pairs)
        },
        "layout": given.files[0].layout if given.files else None,
    }


def show_split(found: dict[str, Any], out: Path) -> str:
    lines = [f"{out / key}.json: {found[key]:,} images" for key in (*PARTS, WITH_NOUNS)]
    lines += (
        f"  {name}: {n['test']:,} test, {n['val']:,} val" for name, n in found["pairs"].items()
    )
    if found["layout"]:
        lines.append(f"{out / OWN} has the same in the data's own layout ({found['layout']}).")
    return "\n".join(lines)
