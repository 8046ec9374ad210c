"""What earlier releases stored still opens, and an update redoes only what has changed.

Each release's own code makes a workspace, which its tests share.
"""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from conftest import ROOT
from processes import call
from running import run_stages
from small_weights import make_backbone
from workspaces import FIRST_TINY, edit, ran, write_own

import captioning
from captioning.base.textfiles import read_json, read_yaml
from captioning.cli import main
from captioning.experiment.plan import Plan

pytestmark = pytest.mark.pipeline

MODELS = {
    "updown": {
        "architecture": "updown",
        "systems": {"updown": {}, "composer": {"plan": {"lead": True}}},
    },
    "analogy": {
        "architecture": "analogy",
        "systems": {
            "analogy_rank": {"beam": 10, "rerank": "vse"},
            "analogy_rl": {"self_critical": True, "prior_weight": 0.3},
        },
    },
}
EXPORTED = ("composer", "analogy_rank", "analogy_rl")
# Run in the workspace, so with its copy of the old library.
STORE = f"""
import json, captioning
from pathlib import Path
from captioning.cli import main
said = {{}}
for name in {EXPORTED}:
    main(["export", name, f"../{{name}}"])
    said[name] = captioning.load(f"../{{name}}").caption("../own", top=3)
Path("../said.json").write_text(json.dumps(said))
main("study export updown composer --out ../study".split())
items = json.loads(Path("../study/key.json").read_text())["items"]
votes = [f"w,{{item}},{{1 + n % 2}}" for n, item in enumerate(items)]
Path("../votes.csv").write_text("\\n".join(["rater,item,answer", *votes]))
main("study tally ../study ../votes.csv --json".split())
"""


# The stages in one process, by that release's own helper, which spares minutes of starting Python.
RUN = "import pathlib, running; running.run_stages(pathlib.Path.cwd(), 'decode')"
SECOND = {  # what the second release ran inside its `variants` and `features` stages
    "seeds": [0, 1],
    "variants": {"half": {"systems": {"updown": {}}, "share": 0.5, "regions": {"geometry": True}}},
    "embed.backend": "none",
    "prototypes.retriever": "grid",
}


def captions(work):
    files = work.glob("artifacts/splits/**/captions/*/*.json")
    return {file.relative_to(work): read_json(file) for file in files if file.stem != "unused"}


def make_old(top, release):
    archive = subprocess.run(["git", "-C", ROOT, "archive", release], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {release}: run `git fetch --unshallow`")
    (source := top / "source").mkdir()
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    work, data = top / "work", write_own(top / "own", 30)
    command = "captioning", "init", work, "--profile", "flickr8k", "--data", data
    call(source, sys.executable, "-m", *command)
    grid = {"backbone": make_backbone(work / "data/vit"), "image_size": 32, "cells": 2}
    edit(work, {**FIRST_TINY, "regions.grid": grid, "models": MODELS, "report.gallery": 0})
    script, last = RUN, "decode"
    if release != "c5c99d6":
        edit(work, SECOND | {"models.analogy.systems.analogy_rl.seeds_on": []})
        script, last = RUN.replace("decode", "variants"), "variants"
    helpers = f"{source / 'tests'}:{source / 'tests/support'}"
    tally = call(work, sys.executable, "-uc", f"{script}\n{STORE}", PYTHONPATH=helpers)
    stages = list(read_yaml(work / "dvc.yaml")["stages"])
    call(
        work, "dvc", "commit", "--force", *stages[stages.index("settings") : stages.index(last) + 1]
    )
    return work, json.loads(tally.splitlines()[-1])


@pytest.fixture(
    scope="module",
    params=[pytest.param(r, marks=pytest.mark.xdist_group(r)) for r in ("c5c99d6", "f7b05ce")],
)
def upgraded(request, tmp_path_factory):
    top = tmp_path_factory.mktemp("upgrade")
    work, tally = make_old(top, request.param)
    before = captions(work)
    with (work / "captioning/models/butr.py").open("a") as file:
        file.write("# mine\n")
    said = call(top, sys.executable, "-m", "captioning", "update", work)
    return SimpleNamespace(top=top, work=work, tally=tally, before=before, said=said)


def test_the_copy_of_the_library_goes_and_an_edited_file_is_kept(upgraded):
    assert not (upgraded.work / "captioning").exists()
    kept = [path for path in (upgraded.work / "kept").rglob("*") if path.is_file()]
    assert kept == [upgraded.work / "kept/1/captioning/models/butr.py"]
    assert "kept/1/captioning/models/butr.py" in upgraded.said
    assert len(upgraded.said.splitlines()) == 3


def test_a_model_that_now_trains_otherwise_is_named_and_out_of_date(upgraded):
    (note,) = [line for line in upgraded.said.splitlines() if "changed by this release" in line]
    assert "train@standard-analogy" in note and "updown" not in note
    assert "train@standard-analogy" not in read_yaml(upgraded.work / "dvc.lock")["stages"]


def test_nothing_else_is_done_again_and_every_old_model_gives_the_same_captions(upgraded):
    work = upgraded.work
    plan = Plan(read_yaml(work / "params.yaml"))
    trainings = plan.of_kind("train", "self_critical", "vse", "prior")
    unchanged = [stage.name for stage in trainings if not stage.name.endswith("-analogy")]
    again = ran(call(work, "dvc", "repro", *unchanged))
    light = {"inputs", "settings", "prepare", "splits", "sample", "vocabulary"}
    assert {name.partition("@")[0] for name in again} <= light
    run_stages(work, first="decode")
    assert len(upgraded.before) >= 4
    assert captions(work) == upgraded.before
    assert (work / "reports/flickr8k/README.md").is_file()


@pytest.mark.parametrize("name", EXPORTED)
def test_an_old_export_gives_the_same_captions(upgraded, name):
    said = captioning.load(upgraded.top / name).caption(upgraded.top / "own", top=3)
    assert said == read_json(upgraded.top / "said.json")[name]


def test_an_old_study_has_the_same_tally(upgraded, capsys):
    main(["study", "tally", str(upgraded.top / "study"), str(upgraded.top / "votes.csv"), "--json"])
    found = json.loads(capsys.readouterr().out)
    for subset, earlier in upgraded.tally[
        "subsets"
    ].items():  # whose intervals were of another kind
        votes = ("images", "a", "b", "equally_good", "equally_bad")
        assert [found["subsets"][subset][key] for key in votes] == [earlier[key] for key in votes]
