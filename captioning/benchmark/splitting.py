"""Standard, common-concept (Nikolaus et al. 2019) and rare-concept (RAC, section 4.3) splits."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import fraction, require, some
from captioning.benchmark import nikolaus
from captioning.benchmark.concepts import BUILT_IN, Concepts, Pair, Target
from captioning.benchmark.split import Split
from captioning.datasets.dataset import PARTS, Captions, read_captions, read_images, read_lists
from captioning.datasets.unreadable import UNREADABLE
from captioning.language.stored_parses import Trees
from captioning.store.artifacts import read_header

log = logging.getLogger(__name__)

KINDS = ("standard", "common", "rare")

type Parts = list[NDArray[np.int64]]


@dataclass(frozen=True)
class SplitConfig:
    kind: Literal["standard", "common", "rare"]
    pairs: list[str] = field(default_factory=list)
    concepts: list[str] = field(default_factory=list)
    keep: float = 0.05  # the share of a rare concept's images that stays in training
    lists: str | None = None  # `published`, or a file of image ids to take as they are
    seed: int = 0
    concept_file: str | None = None  # synonym sets to use in place of the benchmark's
    group: str | int | None = None  # one of that file's groups, in place of `pairs`

    def __post_init__(self) -> None:
        fraction(self, "keep")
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
        return Concepts(Path(self.concept_file or BUILT_IN))

    def targets(self, concepts: Concepts) -> list[Target]:
        pairs = self.pairs if self.group is None else concepts.group(str(self.group))
        require(pairs or self.kind != "common", f"the group {self.group} has no pairs")
        return [*concepts.pairs(pairs), *map(concepts.concept, self.concepts)]

    def held_out(self) -> list[Target]:
        """The split's pairs or rare concepts, by its own concept file."""
        targets = self.targets(self.concept_sets())
        require(
            self.lists != nikolaus.PUBLISHED or nikolaus.group_of(targets),
            "lists are published only for the benchmark's four groups of pairs, with its own "
            "synonyms: for others, set lists to null",
        )
        return targets

    def lists_file(self) -> Path | None:
        """Published lists are fetched, once."""
        if self.lists == nikolaus.PUBLISHED:
            return nikolaus.fetch(str(nikolaus.group_of(self.held_out())))
        return None if self.lists is None else Path(self.lists)


def hold_out(matching: NDArray[np.bool_], source: NDArray[np.str_]) -> Parts:
    """Train on the pool's images that do not match, validate on its others, test on the other pool's."""
    trainable = source == "train"
    masks = (trainable & ~matching, trainable & matching, ~trainable & matching)
    return [np.flatnonzero(mask) for mask in masks]


def listed_parts(path: Path, listed: Sequence[Sequence[str]], ids: list[str]) -> Parts:
    rows, parts = {image_id: row for row, image_id in enumerate(ids)}, []
    for part, names in zip(PARTS, listed, strict=True):
        unknown = [name for name in names if name not in rows]
        require(
            not unknown,
            f"{path}: {part}_images_split has ids that the data set lacks: {some(unknown)}. With "
            "`lists: null` a split is derived from the captions that there are",
        )
        parts.append(np.unique(np.array([rows[name] for name in names], np.int64)))
    images, times = np.unique(np.concatenate(parts), return_counts=True)
    twice = [ids[image] for image in images[times > 1]]
    require(not twice, f"{path}: some ids are in more than one list: {some(twice)}")
    return parts


def rows_saying(trees: Trees, target: Target) -> list[int]:
    parts = (target.noun, target.other) if isinstance(target, Pair) else (target,)
    rows = sorted(set.intersection(*(trees.mentioning(part.forms) for part in parts)))
    return [row for row, parse in zip(rows, trees.parses(rows), strict=True) if target.is_in(parse)]


def find_leaks(
    train: NDArray[np.int64], captions: Captions, saying: dict[str, list[int]]
) -> list[str]:
    rows = set(captions.rows_of(train).tolist())
    return [
        f"{name} in {captions.texts[row]!r}"
        for name in saying
        for row in saying[name]
        if row in rows
    ]


def make_split(name: str, config: SplitConfig, dataset: Path, parses: Path) -> Split:
    captions, (listed, source) = read_captions(dataset), read_lists(dataset)
    targets = config.held_out()
    trees = Trees(parses)
    saying = {target.name: rows_saying(trees, target) for target in targets}
    matches = {key: np.unique(captions.images[rows]) for key, rows in saying.items()}
    lost: list[list[str]] = []  # of each part, the listed images whose pictures were left out
    if (path := config.lists_file()) is not None:
        left_out = read_header(dataset / "lists.parquet", "lists").get("left_out", {})
        unreadable, given = set(left_out.get(UNREADABLE, ())), nikolaus.read_ids(path)
        lost = [sorted(unreadable.intersection(names)) for names in given]
        given = [[each for each in names if each not in unreadable] for names in given]
        parts = listed_parts(path, given, read_images(dataset).ids)
    elif config.kind == "standard":
        parts = [np.flatnonzero(listed == part) for part in PARTS]
    else:
        matching = np.isin(np.arange(len(source)), np.concatenate(list(matches.values())))
        parts = hold_out(matching, source)
        if config.kind == "rare":
            shuffled = np.random.default_rng(config.seed).permutation(parts[1])
            kept, moved = np.split(shuffled, [round(len(shuffled) * config.keep)])
            parts[:2] = np.union1d(parts[0], kept), np.sort(moved)
    for part, images in zip(PARTS, parts, strict=True):
        advice = "; `captioning pairs .` proposes pairs that fit" * (config.kind == "common")
        require(
            len(images) > 1,
            f"splits.{name} leaves {len(images)} {part} images; it needs 2{advice}",
        )

    leaks = find_leaks(parts[0], captions, saying) if config.kind == "common" else []
    message = f"splits.{name}: {len(leaks)} training captions say a held-out pair: {some(leaks, 3)}"
    require(not leaks or config.lists, message)
    if leaks:  # another parser made those lists, and figures compare only if they stay whole
        log.warning("%s. The lists in %s are kept as they are.", message, path)
    counts = {
        key: {
            part: int(np.isin(images, found).sum())
            for part, images in zip(PARTS, parts, strict=True)
        }
        for key, found in matches.items()
    }
    made_by = {"kind": config.kind, "targets": counts, "lists": config.lists, "leaks": len(leaks)}
    return Split(parts[0], parts[1], parts[2], made_by | ({"lost": lost} if any(lost) else {}))
