"""DVC's commands tell the truth about a tiny workspace. The tests share it, and run in order."""

import json
import re
import sys
from contextlib import contextmanager

import pytest
from processes import call
from small_weights import make_backbone
from workspaces import TINY, edit, ran, write_own

from captioning.base.textfiles import read_json, read_yaml
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.store.layout import DATASET, LIBRARY_LINK, SplitFiles
from captioning.workspace.creation import init
from captioning.workspace.updating import update

pytestmark = [pytest.mark.pipeline, pytest.mark.xdist_group("dvc")]

TRAIN, FILES = "train@standard-updown", SplitFiles("standard")
MODELS = {n: {"architecture": "updown", "systems": {n: {"beam": 2}}} for n in ("updown", "other")}
SMALL = TINY | {
    "splits": {"standard": {"kind": "standard"}},
    "vocabulary.min_count": 1,
    "models": MODELS,
    "train.epochs": 4,
    "evaluate.metrics": ["diversity"],
    "report.gallery": 0,
}
WHO = {f"GIT_{role}_{key}": "a" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
UPDATE = "Run `captioning update .`"


def repro(work, *arguments):
    return ran(call(work, "dvc", "repro", *arguments))


def status(work, *stages):
    return json.loads(call(work, "dvc", "status", "--json", *stages))


@contextmanager
def edited(work, changes):
    before = (work / "params.yaml").read_text()
    edit(work, changes)
    try:
        yield
    finally:
        (work / "params.yaml").write_text(before)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    top = tmp_path_factory.mktemp("dvc")
    grid = {"backbone": make_backbone(top / "vit"), "image_size": 32, "cells": 2}
    data, work = write_own(top / "own", 60).parent, top / "work"
    init(work, "flickr8k", data, changes=SMALL | {"regions.grid": grid})
    (work / "data/concepts.yaml").write_text("built_in: true\nanimate: {goat: [kid]}\n")
    edit(work, {"splits.standard.concept_file": "data/concepts.yaml"})
    repro(work)
    return work


def test_dvc_shows_the_headline_and_the_curves(work):
    shown = call(work, "dvc", "metrics", "show")
    assert "updown/" in shown
    assert max(map(len, shown.splitlines())) < 200
    assert "WARNING" not in call(work, "dvc", "plots", "show")
    assert "validation_CIDEr" in (work / "dvc_plots/index.html").read_text()
    new = call(work, "git", "status", "--porcelain", "--untracked-files=all")
    assert not re.search("gallery|report.html|library", new)


def test_an_edit_that_adds_a_stage_stops_dvc_at_once_and_names_the_command(work):
    with edited(work, {}):
        output = call(work, "dvc", "exp", "run", "-S", "seeds=[0,1]", fails=True, **WHO)
        assert ran(output) == ["plan"] and UPDATE in output
        assert "New stages: train@standard+1-updown" in output
        assert read_yaml(work / "params.yaml")["seeds"] == [0, 1]  # so the update will list them
        assert UPDATE in call(work, "dvc", "repro", "-s", "-f", "evaluate@standard", fails=True)
        update(work)
        assert "train@standard+1-updown" in call(work, "dvc", "dag", "--dot")
    update(work)


def test_a_mistyped_key_stops_the_run_and_names_the_nearest(work):
    with edited(work, {"train.epohcs": 1}):
        output = call(work, "dvc", "repro", fails=True)
    assert "train.epohcs is not a setting; did you mean epochs?" in output
    assert (ran(output)[-1], "Traceback" in output) == ("settings", False)


def test_a_dropped_model_keeps_its_checkpoint_and_unrelated_keys_retrain_nothing(work):
    checkpoint = work / FILES.checkpoint("other")
    before = checkpoint.read_bytes()
    edit(work, {"models": {"updown": MODELS["updown"]}, "prototypes.count": 2, "device": "cpu"})
    edit(work, {"regions.batch_size": 3, "regions.shard_size": 7, "checkpoint_seconds": 1})
    output = call(work, "dvc", "repro", fails=True)
    assert ran(output) == ["plan"] and "Dropped stages: train@standard-other" in output
    update(work)
    assert repro(work) == ["plan", "settings", "evaluate@standard", "report"]
    assert checkpoint.read_bytes() == before
    assert list(read_json(work / "reports/own/metrics.json")["standard"]) == ["updown"]
    with edited(work, {"models": MODELS}):
        update(work)
        assert status(work, "train@standard-other") == {}
    update(work)


def test_a_clone_that_pulls_is_up_to_date_and_needs_only_an_update_on_another_machine(work):
    clone = work.with_name("clone")
    call(work, "dvc", "remote", "add", "--default", "store", work.with_name("store"))
    call(work, "git", "add", "--all")
    call(work, "git", "commit", "-m", "Run", **WHO)
    call(work, "dvc", "push")
    call(work.parent, "git", "clone", work, clone)
    call(clone, "dvc", "pull")
    assert not (clone / FILES.checkpoint("other")).exists()
    assert status(clone) == {}
    (clone / LIBRARY_LINK).unlink()
    (clone / LIBRARY_LINK).symlink_to(clone / "as on another machine")
    call(clone, "dvc", "pull")
    update(clone)
    assert repro(clone) == []


def test_an_experiment_in_a_temporary_folder_has_the_concepts_and_reruns_only_its_stage(work):
    command = "dvc", "exp", "run", "--temp", "-S", "decode.max_words=6", "decode@standard-updown"
    assert ran(call(work, *command, **WHO)) == ["settings", "decode@standard-updown"]


def test_status_a_dry_run_and_a_single_stage_all_see_an_edit(work):
    with edited(work, {"train.epochs": 1}):
        assert status(work, TRAIN) == {
            TRAIN: [{"changed deps": {"params.yaml": {"train": "modified"}}}]
        }
        assert TRAIN in repro(work, "--dry")
        output = call(work, "dvc", "repro", "--single-item", "--force", TRAIN)
    assert re.findall(r"epoch (\d): loss", output) == ["1"]
    assert TRAIN in status(work, TRAIN)


def test_a_forced_training_starts_afresh(work):
    with edited(work, {"train.epochs": 1}):
        output = call(work, "dvc", "repro", "--force", "--single-item", TRAIN)
    assert "epoch 1: loss" in output
    assert "resuming" not in output


def test_editing_a_test_images_caption_retrains_nothing(work):
    file = work.with_name("own") / "metadata.jsonl"
    name = read_images(work / DATASET).files[Split.read(work / FILES.split).test[0]]
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    next(row for row in rows if row["file_name"] == name)["text"][0] = "a zebra stands in a field"
    file.write_text("\n".join(map(json.dumps, rows)))
    stages = repro(work, TRAIN)
    assert "parse" in stages and TRAIN not in stages


def test_the_demos_command_mends_what_a_kill_has_cut(work):
    lock = (work / "dvc.lock").read_text()
    (work / "dvc.lock").write_text(lock[: lock.index("cmd: python -m stages.train") + 2])
    (work / ".dvc/tmp/rwlock").write_text('{"wri')
    output = call(work, sys.executable, "-m", "flows.terminal", "--parallel")
    assert re.search(rf"Stage \d+ of \d+: {TRAIN}", output) and "epoch 1" not in output
    found = (work / "reports/own/summary.txt").read_text()
    assert " ".join(output.split()).endswith(" ".join(found.split()))
    assert status(work) == {}
