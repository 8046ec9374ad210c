"""`doctor --rehearse`, and the arithmetic of its estimates."""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from conftest import ROOT
from filelock import FileLock
from processes import call
from small_weights import make_backbone
from workspaces import TINY, edit

from captioning.base.downloads import cache_folder
from captioning.base.textfiles import read_yaml
from captioning.experiment.params import check_params
from captioning.workspace.creation import init
from captioning.workspace.rehearsal.brief import shortened, stand_ins
from captioning.workspace.rehearsal.estimates import Estimator
from captioning.workspace.rehearsal.meters import Loop, Measured
from captioning.workspace.rehearsal.running import Cell
from captioning.workspace.rehearsal.sample import Sizes, Survey
from captioning.workspace.rehearsal.scratch import rehearse


def survey(params):
    sizes = dict.fromkeys(params["splits"], Sizes(60_000, 3000, 1000, 500))
    return Survey(100_000, 40_000, 1000, 40, 100, 10**6, False, sizes, [], {})


@pytest.mark.parametrize("profile", ["demo", "flickr8k", "coco"])
def test_a_rehearsal_keeps_the_back_ends_and_the_sizes(profile):
    real = read_yaml(ROOT / f"captioning/profiles/{profile}.yaml")
    whole, brief = check_params(real), check_params(shortened(real, survey(real)))
    for section in ("regions", "embed", "parse", "network", "evaluate"):
        assert getattr(brief, section) == getattr(whole, section)
    assert (brief.models.keys(), brief.variants.keys()) == (
        whole.models.keys(),
        whole.variants.keys(),
    )
    kinds = {split.kind for split in whole.splits.values()}
    assert sorted(split.kind for split in brief.splits.values()) == sorted(kinds)
    assert {model.train.get("epochs", brief.train.epochs) for model in brief.models.values()} == {1}


def test_a_training_is_scaled_to_each_split_and_seed_that_it_stands_for():
    real = read_yaml(ROOT / "captioning/profiles/coco.yaml") | {"seeds": [0, 1, 2]}
    assert stand_ins(real)["common_4"] == "common_1"
    loops = defaultdict(Loop, steps=Loop(3, 6), validation=Loop(1, 20))
    measured, sizes = Measured(10, 10, 10**9, 0, loops), Sizes(60, 20, 40)
    cells = [Cell("train", s, "updown", measured, 7, sizes) for s in ("common_1", "common_1+1")]
    found = list(Estimator(real, shortened(real, survey(real)), survey(real), cells, 2))
    groups = [f"common_{group}" for group in "1234"]
    names = [f"train@{g}-updown" for g in groups] + [f"variants@{g}" for g in groups for _ in "12"]
    assert [each.stage for each in found] == names
    # 30 epochs of 6,000 steps at 0.5 s and 3,000 images at 0.05 s, after 2 s to start and 6 to load.
    assert {(each.seconds, each.disk) for each in found} == {(30 * (3000 + 150) + 8, 7)}


def test_stanzas_lock_can_be_taken_in_the_scratch_cache(tmp_path, monkeypatch):
    init(tmp_path / "work", "coco")
    monkeypatch.chdir(tmp_path / "work")
    (cache_folder() / "stanza.lock").touch()  # as the doctor's trial leaves it
    seen = []

    def run(command, cwd, env):
        cache = Path(env["CAPTIONING_CACHE"])
        with FileLock(cache / "stanza.lock", timeout=0):
            seen.append((cache / "datasets").resolve())
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(subprocess, "run", run)
    rehearse({})
    assert seen == [cache_folder("datasets").resolve()]


def contents(folder):
    paths = (path for path in folder.rglob("*") if not path.is_relative_to(folder / ".dvc/tmp"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.data
@pytest.mark.pipeline
def test_every_stage_is_rehearsed_and_the_workspace_is_as_it_was(data, tmp_path):
    work, cache = tmp_path / "work", tmp_path / "cache"
    init(work, "coco", data / "coco/sample")
    make_backbone(tmp_path / "vit")
    changes = {
        "regions": {
            "backend": "grid",
            "grid": {"backbone": "../vit", "image_size": 32, "cells": 2},
        },
        "parse": {"backend": "spacy"},
        "models": {"analogy": {"architecture": "analogy", "systems": {"analogy": {"beam": 2}}}},
        "variants": {"half": {"systems": {"analogy": {}}, "share": 0.5}},
        "train.epochs": 10_000,
    }
    edit(work, TINY | changes)
    before = contents(work)
    command = sys.executable, "-m", "captioning", "doctor", "--rehearse", work
    output = call(ROOT, *command, CAPTIONING_CACHE=cache)
    assert contents(work) == before
    assert not [*cache.glob("rehearsals/*"), *cache.glob("extracted/*")]
    lines = dict(re.findall(r"^([a-z_]+)\S*(?: \(\d+\))? +([\d,.]+ (?:s|min|h)) ", output, re.M))
    idle = {"watch", "planner", "prior", "evidence", "self_critical"}
    assert lines.keys() == read_yaml(work / "dvc.yaml")["stages"].keys() - idle
    assert not lines["train"].endswith(" s")
