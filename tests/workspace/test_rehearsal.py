"""`doctor --rehearse`, and the arithmetic of its estimates."""

import re
import sys

import pytest
from conftest import ROOT
from filelock import FileLock
from processes import call
from small_weights import make_backbone
from workspaces import TINY, write_own

from captioning.base.downloads import cache_folder
from captioning.base.files import write_json
from captioning.base.textfiles import read_yaml
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.store.layout import TIMES
from captioning.workspace.creation import init
from captioning.workspace.estimates import estimate
from captioning.workspace.rehearsal import _make_scratch, shortened


@pytest.mark.parametrize("profile", ["demo", "flickr8k", "coco"])
def test_a_rehearsal_keeps_the_backends_and_the_sizes(profile):
    real = read_yaml(ROOT / f"captioning/profiles/{profile}.yaml")
    whole, brief = check_params(real), check_params(shortened(Plan(real)))
    for section in ("regions", "embed", "parse", "network", "evaluate"):
        assert getattr(brief, section) == getattr(whole, section)
    assert (brief.models.keys(), brief.variants.keys()) == (
        whole.models.keys(),
        whole.variants.keys(),
    )
    kinds = {split.kind for split in whole.splits.values()}
    assert sorted(split.kind for split in brief.splits.values()) == sorted(kinds)
    assert {model.train.get("epochs", brief.train.epochs) for model in brief.models.values()} == {2}


def test_each_real_stage_is_scaled_from_the_one_that_stood_in_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = Plan(read_yaml(ROOT / "captioning/profiles/coco.yaml") | {"seeds": [0, 1]})
    brief = Plan(shortened(real))
    for name in brief.stages:
        epoch = {"epoch_seconds": 0.5} if name.startswith("train@") else {}
        record = {"seconds": 5, "work_seconds": 2, "memory": 1, "gpu_memory": 0}
        write_json(TIMES / f"{name}.json", record | epoch)
    found = dict(zip(real.stages, estimate(real, brief, growth=100), strict=True))
    assert found["train@common_4+seen+1-updown"].seconds == 5 + 0.5 * 100 * 30
    assert found["vse@common_2"].seconds == 3 + 2 * 100 * 30 / 2
    assert (found["regions@base"].seconds, found["prepare"].seconds) == (3 + 2 * 100, 5)


def test_the_scratch_cache_keeps_downloads_and_takes_stanzas_lock(tmp_path, monkeypatch):
    init(tmp_path / "work", "coco")
    monkeypatch.chdir(tmp_path / "work")
    (cache_folder() / "stanza.lock").touch()  # as the doctor's trial leaves it
    _make_scratch(tmp_path / "scratch", tmp_path / "cache")
    with FileLock(tmp_path / "cache/stanza.lock", timeout=0):
        assert (tmp_path / "cache/datasets").resolve() == cache_folder("datasets").resolve()


def contents(folder):
    paths = (path for path in folder.rglob("*") if not path.is_relative_to(folder / ".dvc/tmp"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.pipeline
@pytest.mark.exhaustive
def test_the_pipeline_runs_on_a_sample_and_the_workspace_is_as_it_was(tmp_path):
    work, cache = tmp_path / "work", tmp_path / "cache"
    make_backbone(tmp_path / "vit")
    changes = {
        "regions.grid": {"backbone": "../vit", "image_size": 32, "cells": 2},
        "splits": {"common": {"kind": "common", "pairs": ["black_cat", "red_bus", "big_bird"]}},
        "models": {"updown": {"architecture": "updown", "systems": {"updown": {"beam": 2}}}},
        "train.epochs": 10_000,
        "evaluate.metrics": ["recall"],
    }
    init(work, "flickr8k", write_own(tmp_path / "own", 300).parent, changes=TINY | changes)
    before = contents(work)
    command = sys.executable, "-m", "captioning", "doctor", "--rehearse", work
    output = call(ROOT, *command, CAPTIONING_CACHE=cache)
    assert contents(work) == before
    assert not [*cache.glob("rehearsals/*"), *cache.glob("extracted/*")]
    assert int(re.search(r"other stages on (\d+) images", output)[1]) < 300
    times = dict(re.findall(r"^([a-z_]+) +\d+ +([\d,.]+ (?:s|min|h)) ", output, re.M))
    assert times.keys() == {s.kind for s in Plan(read_yaml(work / "params.yaml")).stages.values()}
    assert not times["train"].endswith(" s")
