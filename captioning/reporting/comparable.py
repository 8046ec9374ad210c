"""Explain how a run on COCO differs from the papers' runs, in its images and its regions."""

from captioning.base.settings import load_settings
from captioning.benchmark import nikolaus
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import PARTS, read_images
from captioning.reporting.markdown import escape
from captioning.reporting.run import Run, SplitRun
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, REGIONS
from captioning.vision.extractors.base import Importer
from captioning.vision.extractors.registry import RegionsConfig

KARPATHY_TEST = 5000
THEIRS = "a Faster R-CNN trained on Visual Genome's objects and attributes (Anderson et al. 2018)"


def _lost(split: SplitRun) -> list[list[str]]:
    lost: list[list[str]] = split.split.made_by.get("lost", [[], [], []])
    return lost


def published_group(run: Run, split: SplitRun) -> str | None:
    """The published group that has exactly this split's pairs and images, if any."""
    if not split.split.made_by["lists"]:
        return None
    config = load_settings(SplitConfig, run.params["splits"][split.name], "splits")
    group, ids = nikolaus.group_of(config.held_out()), read_images(DATASET).ids
    parts = (
        [*(ids[image] for image in split.split.part(part)), *lost]
        for part, lost in zip(PARTS, _lost(split), strict=True)
    )
    return group if group and nikolaus.GROUPS[group].ids == nikolaus.ids_digest(parts) else None


def lists_note(run: Run, split: SplitRun) -> str | None:
    made = split.split.made_by
    if not made["lists"]:
        derived = run.dataset == "coco" and split.kind == "common"
        own = "has no published lists: this run's parser chose its images from the captions."
        return f"`{split.name}` {own}" if derived else None
    source = f"takes its lists from {escape(made['lists'])}"
    if group := published_group(run, split):
        source = f"has the lists that Nikolaus et al. (2019) published for group {group}"
    if lost := sum(map(len, _lost(split))):
        source += f", less the pictures that cannot be read ({lost:,})"
    return (
        f"`{split.name}` {source}. By this parser, {made['leaks']} of its training captions say a "
        "held-out pair."
    )


def differences(run: Run, kind: str) -> list[str]:
    """The reasons, if any, why this run's scores are not comparable with the papers'."""
    splits, found = [split for split in run.splits if split.kind == kind], []
    if run.dataset != "coco" or not splits:
        return []
    if kind == "standard":
        (split,) = splits
        if split.split.made_by["lists"] or len(split.split.test) != KARPATHY_TEST:
            found.append(f"This run's test images are not Karpathy's {KARPATHY_TEST:,}.")
    elif kind == "rare":
        found.append("The paper's lists are not published, so this run derives its own.")
    else:
        groups = [published_group(run, split) for split in splits]
        if None in groups:
            found.append("This run's images or pairs are not those that Nikolaus et al. published.")
        elif sorted(map(str, groups)) != list(nikolaus.GROUPS):
            found.append(f"The paper averages four groups, and this run {len(groups)}.")
        if any(_lost(split)[-1] for split in splits):
            found.append("Some of the test pictures could not be read.")
    if run.part != "test":
        found.append("This run is scored on validation images.")
    if kind != "standard" and run.recall != "R@5":
        found.append(f"The paper has R@5, and this run {run.recall}.")
    return found


def regions_note() -> str:
    part = RegionsConfig.from_header(RegionStore(REGIONS).made_by, "geometry").part
    if isinstance(part, Importer):
        return (
            "This run's regions are imported. They match the papers' regions if they are the published "
            f"bottom-up features, from {THEIRS}."
        )
    return (
        f"**The regions are not the papers'.** Theirs come from {THEIRS}. This run's come from "
        f"{part.origin}."
    )
