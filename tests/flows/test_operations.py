"""The real pipeline, tiny: run by Prefect, run by DVC and killed three times, and pulled."""

import re
import shutil

import pytest
from processes import call, serving
from small_weights import make_backbone
from workspaces import ran

from captioning.base.textfiles import read_json, read_yaml
from captioning.workspace.creation import init

# Kills DVC and the stage together, the moment a file is about to be opened or renamed an nth time.
KILLER = """
import os, re, signal, sys
stage, event, pattern, count = os.environ["KILL_AT"].split()
seen = []
def watch(name, arguments):
    if name == event and re.search(pattern, str(arguments[name == "os.rename"])):
        seen.append(name)
        if len(seen) == int(count):
            os.killpg(0, signal.SIGKILL)
if os.environ.get("DVC_STAGE", "dvc").startswith(stage):
    sys.addaudithook(watch)
"""


def make_workspace(folder, backbone):
    changes = {
        "prepare.scenes": {"images": 150, "detector_images": 1},
        "detector.train": False,
        "regions.backend": "grid",
        "regions.grid": {"backbone": backbone, "image_size": 32, "cells": 2},
        "regions.shard_size": 32,
        "splits": {"standard": {"kind": "standard"}},
        "vocabulary.min_count": 2,
        "entities": {"min_images": 2, "epochs": 1},
        "prototypes.retriever": "grid",
        "prototypes.duplicate_similarity": 1,
        "network": {"embedding": 16, "hidden": 16, "attention": 8, "dropout": 0.2},
        "models": {"analogy": {"architecture": "analogy", "systems": {"analogy": {"beam": 2}}}},
        "train": {"epochs": 3, "learning_rate": 0.02, "checkpoint_seconds": 0},
        "decode": {"part": "test", "max_words": 8, "keep": 2},
        "evaluate": {"metrics": ["cider"], "top": 2},
        "report.gallery": 1,
    }
    init(folder, "demo", changes=changes)


def run_by_prefect(work):
    with serving(work) as server:
        command = ("prefect", "deployment", "run", "train-analogy/default")
        output = call(work, *command, PREFECT_HOME=work.parent / "home")
        run = re.search(r"UUID: (\S+)", output)[1]
        state = server.end(run)
        assert state["type"] == "COMPLETED", state["message"]
        stages = read_yaml(work / "dvc.lock")["stages"]
        assert server.states(run, len(stages)) == dict.fromkeys(stages, "Completed")
        assert "smoke test" in server.pages(run)["reports-demo-readme"]
        (copy,) = work.glob("reports/flow-runs/2*")
        assert (copy / "report.html").read_bytes() == (
            work / "reports/demo/report.html"
        ).read_bytes()


def lend_cache(source, work):
    """To save a minute, only the stages that are killed, and those after training, run twice."""
    shutil.copytree(source / ".dvc/cache", work / ".dvc/cache")
    for entry in list(work.glob(".dvc/cache/runs/*/*/*")):
        if re.search("regions|train|decode|evaluate|report", read_yaml(entry)["cmd"]):
            shutil.rmtree(entry.parent)


def run_with_kills(work, hooks):
    hooks.mkdir()
    (hooks / "sitecustomize.py").write_text(KILLER)

    def killed(at):
        return call(
            work, "dvc", "repro", fails=True, KILL_AT=at, PYTHONPATH=hooks, PYTHONUNBUFFERED=1
        )

    killed(r"regions os.rename \.arrow$ 3")
    assert "regions: 64 of 150 images are in" in killed(r"dvc open artifacts/regions/\d+\.arrow$ 1")
    assert "regions: 150 of 150 images are in" in killed(r"train os.rename resume/.*safetensors$ 3")
    output = call(work, "dvc", "repro")
    assert re.findall(r"Running stage '(.+)':", output)[0] == "train@standard-analogy"
    assert re.search(r"resuming after 1 epochs and [1-9]", output)
    assert not list(work.glob("artifacts/**/*.partial"))
    assert not list(work.glob("artifacts/resume/*"))


def pull_into_a_clone(work, clone):
    call(work, "dvc", "remote", "add", "--default", "store", work.parent / "store")
    call(work, "git", "add", "--all")
    call(work, "git", "-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "-m", "Run")
    call(work, "dvc", "push")
    call(work.parent, "git", "clone", work, clone)
    call(clone, "dvc", "pull")
    assert ran(call(clone, "dvc", "repro")) == []


@pytest.mark.pipeline
@pytest.mark.exhaustive
def test_prefect_a_run_killed_three_times_and_a_clone_all_end_with_the_same_files(
    tmp_path, monkeypatch
):
    served, killed, clone = (tmp_path / name for name in ("served", "killed", "clone"))
    backbone = make_backbone(tmp_path / "vit")
    for folder in (served, killed):
        make_workspace(folder, backbone)
    run_by_prefect(served)
    lend_cache(served, killed)
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))  # with no features
    run_with_kills(killed, tmp_path / "hooks")
    pull_into_a_clone(killed, clone)
    assert read_json(served / "reports/demo/metrics.json")["standard"]["analogy"]["CIDEr"] > 0
    for name in (
        "reports/demo/metrics.json",
        "artifacts/splits/standard/models/analogy.safetensors",
        "dvc.lock",
    ):
        first, *others = ((folder / name).read_bytes() for folder in (served, killed, clone))
        assert others == [first, first], name
