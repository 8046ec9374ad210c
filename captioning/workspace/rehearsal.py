"""`doctor --rehearse`: the ordinary pipeline, in a scratch workspace, on a sample of the images."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from captioning.base.downloads import cache_folder
from captioning.base.errors import require
from captioning.base.files import write_json, write_text
from captioning.base.placement import using_device
from captioning.benchmark.matching import Matcher
from captioning.datasets.dataset import (
    Example,
    read_captions,
    read_images,
    read_lists,
    read_picture_numbers,
    write_dataset,
)
from captioning.experiment.external import ExternalConfig
from captioning.experiment.narrowing import everything, restricted
from captioning.experiment.params import Params, check_params
from captioning.experiment.plan import Plan
from captioning.language.cache import CachedParser
from captioning.store.artifacts import read_header
from captioning.store.cluster import VARIABLE
from captioning.store.layout import ARTIFACTS, DATASET, LOCK, PARAMS, PLAN, RELEASE, REPORTS
from captioning.workspace.doctor import PASSED
from captioning.workspace.estimates import duration, estimate, stand_ins, table
from captioning.workspace.params_file import write_params
from captioning.workspace.planning import refresh_plan

SAMPLE = {"train": 128, "val": 24, "test": 24}  # images of each part of the standard split
MATCHING = 24  # further images of each pool, which say a held-out pair
# A model that has learned a little ends its captions at once, which would make decoding look cheap.
BRIEF: dict[str, dict[str, Any]] = {
    "train": {"epochs": 2, "learning_rate": 1e-7},
    "self_critical": {"epochs": 2, "learning_rate": 1e-7},
    "vse": {"epochs": 2},
    "entities": {"epochs": 2, "min_images": 2},
    "planner": {"epochs": 2, "min_count": 2},
    "evidence": {"epochs": 2, "min_count": 2},
    "vocabulary": {"min_count": 1},
    "detector": {"steps": 10},
    "report": {"gallery": 1},
}
OWN = (".git", ".dvc", str(RELEASE.parent), *map(str, (ARTIFACTS, REPORTS, LOCK, PARAMS, PLAN)))
NOT_SHARED = ("extracted", "parses", "rehearsals")  # of the cache, since that work is to be timed


def _anchored(value: Any) -> Any:
    """A path that leads out of the workspace must lead to the same place from the scratch folder."""
    if isinstance(value, dict):
        return {key: _anchored(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_anchored, value))
    if isinstance(value, str) and (path := value.removeprefix("local-dir:")).startswith("../"):
        return value.removesuffix(path) + str(Path(path).resolve())
    return value


def shortened(plan: Plan) -> dict[str, Any]:
    """One seed, one split of each kind, and short trainings. Backends, widths and batches stay."""
    kept = set(stand_ins(plan).values())
    params = restricted(plan, {(split, row) for split, row in everything(plan) if split in kept})
    params["seeds"] = []
    for section, keys in BRIEF.items():
        params[section] = params.get(section, {}) | keys
        for entry in (*params["models"].values(), *params["variants"].values()):
            if entry.get(section):
                entry[section] = entry[section] | keys
    for split in params["splits"].values():
        split.pop("lists", None)  # which name images that the sample lacks
    for entry in params["outside"].values():
        if not ExternalConfig(**entry).has_seeds:
            entry["sample"] = MATCHING
    anchored: dict[str, Any] = _anchored(params)
    return anchored


def _take_sample(params: Params) -> tuple[int, int]:
    """Cut the prepared data set down, in place. Returns how many images it had, and has."""
    images, captions, (parts, pools) = (
        read_images(DATASET),
        read_captions(DATASET),
        read_lists(DATASET),
    )
    order, pictures = (
        np.random.default_rng(0).permutation(len(parts)),
        read_picture_numbers(DATASET),
    )
    chosen = {int(i) for part, count in SAMPLE.items() for i in order[parts[order] == part][:count]}
    for split in (each for each in params.splits.values() if each.kind != "standard"):
        matcher = Matcher(split.held_out(), CachedParser(params.parse))
        for pool in ("train", "test"):
            matching: list[int] = []
            for some in np.array_split(order[pools[order] == pool], ceil(len(order) / 500)):
                if len(matching) < MATCHING and len(some):
                    matching += some[matcher(list(map(captions.of, some))).any(1)].tolist()
            chosen.update(matching[:MATCHING])
    examples = [
        Example(
            images.ids[i],
            images.files[i],
            captions.of(i),
            parts[i] or None,
            pools[i],
            str(pictures[i]),
        )
        for i in sorted(chosen)
    ]
    root = params.prepare.root(DATASET) if params.prepare.pictures else None
    made_by = read_header(DATASET / "lists.parquet", "lists")
    write_dataset(DATASET, root, examples, made_by)
    return len(order), len(chosen)


def _link(source: Path, target: Path, but: tuple[str, ...]) -> None:
    target.mkdir()
    for path in source.iterdir():
        if path.name not in but:
            (target / path.name).symlink_to(path.absolute())


def _make_scratch(work: Path, cache: Path) -> None:
    _link(Path(), work, (*OWN, "dvc.yaml"))
    shutil.copyfile("dvc.yaml", work / "dvc.yaml")
    shutil.copytree(RELEASE.parent, work / RELEASE.parent, symlinks=True)
    write_text(
        work / ".dvc/config", "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
    )
    cache_folder("datasets")  # so that a download is kept for the real run
    locks = (path.name for path in cache_folder().glob("*.lock"))  # filelock follows no link
    _link(cache_folder(), cache, (*NOT_SHARED, *locks))


def _dvc(cache: Path, *arguments: str) -> None:
    variables = {key: value for key, value in os.environ.items() if key != VARIABLE} | {
        "CAPTIONING_CACHE": str(cache),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "PYTHONDONTWRITEBYTECODE": "1",  # the user's own code is linked, not copied
    }
    command = [sys.executable, "-m", "dvc", *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace")
    last = "\n".join(done.stderr.strip().splitlines()[-15:])
    require(not done.returncode, f"the rehearsal failed. Its last lines were:\n{last}")


def rehearse(plan: Plan, passed: dict[str, Any]) -> None:
    """`passed` has the doctor's slow trials, which need not be made again."""
    brief, began = shortened(plan), time.monotonic()
    with TemporaryDirectory(dir=cache_folder("rehearsals")) as folder:
        work, cache = Path(folder, "work"), Path(folder, "cache")
        _make_scratch(work, cache)
        with chdir(work):
            write_params(PARAMS, brief)
            write_json(PASSED, passed)
            refresh_plan()
            print("\nRehearsing. First `prepare` reads the whole data set.", flush=True)
            _dvc(cache, "repro", "prepare")
            with using_device(brief["device"]):
                images, sampled = _take_sample(check_params(brief))
            _dvc(cache, "commit", "--force", "prepare")
            print(f"Running the other stages on {sampled:,} images.", flush=True)
            _dvc(cache, "repro", "report")  # and so no stage that the user has added
            estimates = estimate(plan, Plan(brief), images / sampled)
    print(
        f"The rehearsal passed in {duration(time.monotonic() - began)}. Rough estimates for "
        f"{images:,} images, from nothing and one stage at a time:\n\n{table(estimates)}"
    )
