"""`captioning run`: a workspace that holds pairs out of a user's data, made or taken up again."""

import logging
from collections.abc import Sequence
from contextlib import chdir
from copy import deepcopy
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.benchmark.concepts import BUILT_IN, Concepts
from captioning.benchmark.proposals import Census, HeldOutGroup
from captioning.benchmark.sufficiency import RAREST, check_pairs, choose_pairs
from captioning.datasets.formats import is_shard
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.evaluation.needs import check_parser
from captioning.evaluation.scores import BASELINE
from captioning.experiment.given_data import GivenData, is_workspace, read_data
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.store.digests import files_under, path_digest
from captioning.store.layout import PARAMS
from captioning.vision.embedders.registry import NO_EMBEDDER
from captioning.vision.imported.config import Channels
from captioning.workspace.creation import init
from captioning.workspace.duration import text_load
from captioning.workspace.pairs import HeldOut, pair_splits, save_params, set_pairs
from captioning.workspace.params_file import load_params, set_keys
from captioning.workspace.release import check_release
from captioning.workspace.schedules import fit_schedules
from captioning.workspace.systems import set_systems
from captioning.workspace.tailoring import UNPACKED, Fitted, lower_thresholds, report_name

log = logging.getLogger(__name__)

RECORD = Path(".captioning/run.json")  # the data that the workspace was made from
SYSTEMS = (BASELINE, "analogy", "composer_first", "composer_learned", "composer_mbr")
# Held-out pictures cannot be trained on. With little data, most of them are better spent on testing.
VALIDATION = 0.2
PROFILE = "flickr8k"
# Without --profile, these lie over that one's. The two encoders take about half of SigLIP's time.
QUICK: dict[str, Any] = {"evaluate.metrics": ["bleu", "rouge", "cider", "recall", "diversity"]}
QUICK_ON_PICTURES: dict[str, Any] = {
    "regions.grid": {"backbone": "facebook/dinov2-small", "image_size": 224, "cells": 4},
    "embed.backend": "open_clip",
    "report.gallery": 4,
}


@dataclass(frozen=True)
class DataOptions:
    """The options of `captioning run` that describe the data. They are passed on to `init`."""

    data: Path
    profile: str | None = None
    images: Path | None = None
    features: Path | None = None
    lists: Path | None = None
    ablations: bool = False
    reading: ReadOptions = AS_USUAL
    channels: Channels | None = None
    feature_index: Path | None = None

    def usual_folder(self) -> Path:
        """In the current folder, unless that is among the pictures, where a workspace cannot be."""
        data = self.data.resolve()
        name = f"{report_name(data)}-run"
        pictures = self.images.resolve() if self.images else data if data.is_dir() else data.parent
        return pictures.parent / name if Path.cwd().is_relative_to(pictures) else Path(name)

    def record(self) -> dict[str, Any]:
        given = asdict(self)
        given |= given.pop("reading")
        return {k: str(v.resolve()) if isinstance(v, Path) else v for k, v in given.items() if v}


@dataclass(frozen=True)
class RunOptions:
    """The options that may differ between runs in one workspace. An omitted option keeps its value."""

    pairs: Sequence[str] = ()
    systems: Sequence[str] = ()
    seeds: int | None = None
    anyway: bool = False  # train even if the data is too small

    def __post_init__(self) -> None:
        require(self.seeds is None or 1 <= self.seeds <= 100, "--seeds must be from 1 to 100")


def _set_seeds(params: Any, count: int) -> None:
    params["seeds"] = [params["seed"] + step for step in range(count)]
    for split in params["splits"].values():
        split.pop("seeds", None)


def _has_pairs(params: Any, names: Sequence[str]) -> bool:
    return [set(split.pairs) for split in pair_splits(params).values()] == [set(names)]


def _hold_out(
    params: Any, folder: Path, given: GivenData, request: RunOptions
) -> tuple[HeldOutGroup, str]:
    """Choose the pairs, or check those that were asked for, and say what they leave."""
    held = HeldOut.of(folder) if is_workspace(folder) else HeldOut(validation=VALIDATION)
    known = Concepts(held.concepts or BUILT_IN).for_pairs(request.pairs)
    parser = CachedParser(given.parse)
    census = Census(given.examples, parser, known, RAREST, held.validation, held.seed)
    if request.pairs:
        group, shortfall = check_pairs(census, census.concepts.pairs(request.pairs))
    else:
        group, shortfall = choose_pairs(census)
    if shortfall:
        can_run = min(group.train, group.val, group.test) >= 2
        hint = ". With --anyway it trains all the same" if can_run else ""
        require(request.anyway and can_run, shortfall + hint)
        log.warning("%s", shortfall)
    pairs = [found.pair for found in group.pairs]
    set_pairs(params, folder, [[p.name for p in pairs]], census.new_words(pairs), held)
    counts = ", ".join(
        f'{found.test:,} of {found.pair.name} ("{census.found.wording(found.pair)}")'
        for found in group.pairs
    )
    spare = len(census) - group.train - group.val - group.test - group.untrained
    return group, (
        f"Of {len(census):,} pictures, {group.train:,} are for training, {group.val:,} for validation "
        f"and {group.test:,} for testing: {counts}. Another {spare:,} show no held-out pair, and "
        "those with a word of one are kept back to count false alarms. The remaining "
        f"{group.untrained:,} are not used, since each has all words of a pair in one caption or "
        "is a copy."
    )


def _shard_digests(data: Path, folder: Path) -> list[str]:
    """The workspace has its own copy of the pictures in shards, so DVC does not watch the shards."""
    files = [file for file in files_under(data.absolute()) if is_shard(file)]
    files = [file for file in files if not file.resolve().is_relative_to(folder.resolve())]
    with chdir(folder):  # where the digests of large files are kept
        return list(map(path_digest, files))


def _choose_runs(
    folder: Path, source: DataOptions, request: RunOptions, params: Any, fitted: Fitted
) -> list[str]:
    if not source.profile:
        has_pictures = params["embed"]["backend"] != NO_EMBEDDER
        set_keys(params, QUICK | (QUICK_ON_PICTURES if has_pictures else {}))
    params.pop("outside", None)
    params["variants"] = {"seen": {"systems": {BASELINE: {}}, "splits": ["common"], "seen": True}}
    set_systems(params, source.profile or PROFILE, request.systems or SYSTEMS)
    _set_seeds(params, request.seeds or 1)
    kept = pair_splits(params) if fitted.is_profiles_own and not request.pairs else {}
    params["splits"] = {name: params["splits"][name] for name in kept}
    record: dict[str, Any] = {"source": source.record(), "pictures": len(fitted.examples)}
    record["text_load"] = text_load(fitted.examples)
    if params["prepare"].get("path") == UNPACKED.as_posix():
        record["shards"] = _shard_digests(source.data, folder)
    write_json(folder / RECORD, record)
    if kept:
        return []
    if not fitted.examples:  # COCO, which is not read until its first stage
        set_pairs(params, folder, [request.pairs], {}, HeldOut())
        return []
    parse = load_settings(ParseConfig, params["parse"], "parse")
    check_parser(parse)
    group, note = _hold_out(params, folder, GivenData(fitted.examples, parse), request)
    if not fitted.is_profiles_own:
        lower_thresholds(params, fitted.examples)
        if source.profile != "coco":
            fit_schedules(params, group.train, fitted.examples)
    return [note]


def start(folder: Path, source: DataOptions, request: RunOptions) -> list[str]:
    """Make the workspace, and say what was chosen. Data that is too small leaves none."""
    given = {field.name: getattr(source, field.name) for field in fields(source)}
    given["profile"] = source.profile or PROFILE
    return init(folder, **given, choose_runs=partial(_choose_runs, folder, source, request))


def resume(folder: Path, source: DataOptions | None, request: RunOptions) -> list[str]:
    """Bring params.yaml into line with the request. `source` is None if the folder itself was named."""
    with chdir(folder):
        check_release()
    made_from = _record(folder).get("source", {})
    if source:
        require(
            made_from,
            f"{folder} is a workspace that `captioning run` did not make. Run it as it is with "
            f"`captioning run {folder}`, or choose another folder with --out",
        )
        for key, value in source.record().items():
            require(
                made_from.get(key) == value,
                f"{folder} was made with {key} {made_from.get(key, 'not given')}, not {value}: "
                "choose another folder with --out",
            )
        shards = _record(folder).get("shards")
        require(
            not shards or shards == _shard_digests(source.data, folder),
            f"{source.data} has changed since it was unpacked into {folder}: choose another folder "
            f"with --out, or go on with the earlier data by `captioning run {folder}`",
        )
    params, notes = load_params(folder / PARAMS), []
    before = deepcopy(params)
    if request.systems:
        set_systems(params, made_from.get("profile", PROFILE), request.systems)
    if request.seeds:
        _set_seeds(params, request.seeds)
    if request.pairs and not _has_pairs(params, request.pairs):
        notes.append(_hold_out(params, folder, read_data(folder), request)[1])
    if params != before:
        save_params(folder, params)
    return [f"Resuming {folder}. Its finished stages are kept.", *notes]


def _record(folder: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(folder / RECORD) if (folder / RECORD).exists() else {}
    return record


def text_load_in(folder: Path) -> float:
    return float(_record(folder).get("text_load", 1))


def pictures_in(folder: Path) -> int:
    """As counted when the workspace was made, or 0 if they were not."""
    return int(_record(folder).get("pictures", 0))
