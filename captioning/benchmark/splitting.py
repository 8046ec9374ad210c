"""Standard, common-concept (Nikolaus et al. 2019) and rare-concept (RAC, section 4.3) splits."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import at_least, fraction, require, some
from captioning.benchmark import nikolaus
from captioning.benchmark.concepts import BUILT_IN, Concepts, Target
from captioning.benchmark.matching import Matcher
from captioning.benchmark.split import Split
from captioning.datasets.dataset import (
    PARTS,
    read_captions,
    read_images,
    read_lists,
    read_picture_numbers,
)
from captioning.datasets.thumbnails import UNREADABLE
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.store.artifacts import read_header

log = logging.getLogger(__name__)

KINDS = ("standard", "common", "rare")

type SplitParts = list[NDArray[np.int64]]


@dataclass(frozen=True)
class SplitConfig:
    kind: Literal["standard", "common", "rare"]
    pairs: list[str] = field(default_factory=list)
    concepts: list[str] = field(default_factory=list)
    keep: float = 0.05  # the share of a rare concept's images that stays in training
    # The share of held-out training images used for validation; the rest are test images.
    validation: float = 1
    lists: str | None = None  # `published`, or a file of image ids to start from
    seed: int = 0
    seed_offset: int = 0  # added to the seed of every model trained on this split
    seeds: list[int] = field(default_factory=list)  # in place of the top-level `seeds`
    controls: int = 500  # the most images per pair on which each kind of false alarm is counted
    concept_file: str | None = None  # synonym sets to use in place of the built-in ones
    group: str | int | None = None  # a group from the concept file, in place of `pairs`

    def __post_init__(self) -> None:
        fraction(self, "keep", "validation")
        at_least(0, self, "seed_offset")
        at_least(1, self, "controls")
        require(min(self.seeds, default=0) >= 0, "seeds cannot be below 0")
        require(
            self.validation == 1 or (self.kind == "common" and not self.lists),
            "validation can be set only for a split of kind common, without lists",
        )
        require(not self.pairs or self.group is None, "give pairs or a group, not both")
        for key, given, kind in (
            ("pairs", bool(self.pairs) or self.group is not None, "common"),
            ("concepts", bool(self.concepts), "rare"),
        ):
            require(
                given == (self.kind == kind),
                f"{key} must be given for a split of kind {kind}, and for no other",
            )

    def concept_sets(self) -> Concepts:
        """Return all concepts, with the synonyms that apply to this split's pairs."""
        concepts = Concepts(Path(self.concept_file or BUILT_IN))
        return concepts.for_pairs(self._pair_names(concepts))

    def _pair_names(self, concepts: Concepts) -> list[str]:
        pairs = self.pairs if self.group is None else concepts.group(str(self.group))
        require(pairs or self.kind != "common", f"the group {self.group} has no pairs")
        return pairs

    def held_out(self) -> list[Target]:
        """Return the split's held-out pairs or rare concepts."""
        concepts = Concepts(Path(self.concept_file or BUILT_IN))
        pairs = concepts.pairs(self._pair_names(concepts))
        targets: list[Target] = [*pairs, *map(concepts.concept, self.concepts)]
        require(
            self.lists != nikolaus.PUBLISHED or nikolaus.group_of(targets),
            "lists are published only for the benchmark's four groups of pairs, with its own "
            "synonyms: for others, set lists to null",
        )
        return targets

    def lists_file(self) -> Path | None:
        """Return the file of image ids, downloading the published lists on first use."""
        if self.lists == nikolaus.PUBLISHED:
            return nikolaus.fetch(str(nikolaus.group_of(self.held_out())))
        return None if self.lists is None else Path(self.lists)


def hold_out(
    matching: NDArray[np.bool_], source: NDArray[np.str_], validation: float = 1, seed: int = 0
) -> SplitParts:
    """Divide the images into training, validation and test images.

    Images from the source "train" are trained on unless they are `matching`. Of those that match,
    the share `validation` is used for validation and the rest for testing. Matching images from any
    other source are test images.
    """
    trainable = source == "train"
    masks = (trainable & ~matching, trainable & matching, ~trainable & matching)
    train, held, test = map(np.flatnonzero, masks)
    shuffled = np.random.default_rng(seed).permutation(held)
    val, moved = np.split(shuffled, [round(len(held) * validation)])
    return [train, np.sort(val), np.union1d(test, moved)]


def listed_parts(path: Path, listed: Sequence[Sequence[str]], ids: list[str]) -> SplitParts:
    rows, parts = {image_id: row for row, image_id in enumerate(ids)}, []
    for part, names in zip(PARTS, listed, strict=True):
        unknown = [name for name in names if name not in rows]
        require(
            not unknown,
            f"{path}: {part}_images_split has ids that the data set lacks: {some(unknown)}. With "
            "`lists: null` the split is derived from the data set's own captions",
        )
        parts.append(np.unique(np.array([rows[name] for name in names], np.int64)))
    images, times = np.unique(np.concatenate(parts), return_counts=True)
    twice = [ids[image] for image in images[times > 1]]
    require(not twice, f"{path}: some ids are in more than one list: {some(twice)}")
    return parts


def without_leaks(
    parts: SplitParts,
    has_words: NDArray[np.bool_],
    pictures: NDArray[np.int64],
    scored: NDArray[np.int64],
) -> SplitParts:
    """Remove from training the images marked in `has_words`, and duplicates of evaluated images.

    `scored` holds the test images and the images on which false alarms are counted. Duplicates of
    those are also removed from the validation images.
    """
    train, val, test = parts
    train = train[~has_words[train] & ~np.isin(pictures[train], pictures[np.union1d(val, scored)])]
    return [train, val[~np.isin(pictures[val], pictures[np.setdiff1d(scored, val)])], test]


def _given_lists(
    config: SplitConfig, path: Path, dataset: Path
) -> tuple[SplitParts, list[list[str]], bool]:
    """Return the parts, the unreadable images of each, and whether the lists are the published ones."""
    left_out = read_header(dataset / "lists.parquet", "lists").get("left_out", {})
    unreadable, given = set(left_out.get(UNREADABLE, ())), nikolaus.read_ids(path)
    group = nikolaus.group_of(config.held_out())
    published = group is not None and nikolaus.GROUPS[group].ids == nikolaus.ids_digest(given)
    lost = [sorted(unreadable.intersection(names)) for names in given]
    given = [[each for each in names if each not in unreadable] for names in given]
    return listed_parts(path, given, read_images(dataset).ids), lost, published


def make_split(name: str, config: SplitConfig, dataset: Path, parse: ParseConfig) -> Split:
    stored, (listed, source) = read_captions(dataset), read_lists(dataset)
    targets = config.held_out()
    captions = [stored.of(image) for image in range(len(source))]
    matcher = Matcher(targets, CachedParser(parse))
    saying = matcher(captions)
    lost: list[list[str]] = []
    published = False
    if (path := config.lists_file()) is not None:
        parts, lost, published = _given_lists(config, path, dataset)
    elif config.kind == "standard":
        parts = [np.flatnonzero(listed == part) for part in PARTS]
    else:
        parts = hold_out(saying.any(1), source, config.validation, config.seed)
        if config.kind == "rare":
            shuffled = np.random.default_rng(config.seed).permutation(parts[1])
            kept, moved = np.split(shuffled, [round(len(shuffled) * config.keep)])
            parts[:2] = np.union1d(parts[0], kept), np.sort(moved)

    common, offered = config.kind == "common", len(parts[0])
    if not published:  # scores compare with published ones only if those lists are unchanged
        has_words = matcher.all_words(captions).any(1) & common
        others = np.setdiff1d(np.flatnonzero(source != "train"), np.concatenate(parts))
        scored = np.union1d(parts[2], others) if common else parts[2]
        parts = without_leaks(parts, has_words, read_picture_numbers(dataset), scored)
    if removed := offered - len(parts[0]):
        log.info(
            "splits.%s: %d more images are not trained on: each has all words of a held-out pair "
            "in one caption, or is a copy of a validation or test picture",
            name,
            removed,
        )
    for part, images in zip(PARTS, parts, strict=True):
        advice = "; `captioning pairs .` proposes pairs that fit" if common else ""
        require(
            len(images) > 1,
            f"splits.{name} leaves {len(images)} {part} images; it needs 2{advice}",
        )

    counts = {
        target.name: {
            part: int(np.count_nonzero(saying[images, column]))
            for part, images in zip(PARTS, parts, strict=True)
        }
        for column, target in enumerate(targets)
    }
    leaks = int(saying[parts[0]].sum()) if common else 0
    made_by: dict[str, Any] = {
        "kind": config.kind,
        "targets": counts,
        "lists": config.lists,
        "leaks": leaks,
    }
    if removed:
        made_by["removed"] = removed
    if common and config.validation < 1:
        made_by["tested_from_pool"] = int((source[parts[2]] == "train").sum())
    if any(lost):
        made_by["lost"] = lost
    return Split(parts[0], parts[1], parts[2], made_by)
