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
THIRD = "a87ee03"  # the first release whose workspaces have no copy of the library
# This runs with the old library.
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
    if release == "f7b05ce":
        script, last = RUN.replace("decode", "variants"), "variants"
    helpers = f"{source}:{source / 'tests'}:{source / 'tests/support'}"
    tally = call(work, sys.executable, "-uc", f"{script}\n{STORE}", PYTHONPATH=helpers)
    stages = list(read_yaml(work / "dvc.yaml")["stages"])
    finished = stages[stages.index("settings") : stages.index(last) + 1]
    if release == THIRD:
        call(work, "dvc", "repro", "inputs", PYTHONPATH=helpers)
        finished = {
            name.partition("@")[0]
            for name in call(work, "dvc", "stage", "list", "--name-only").split()
        } & {*finished}
    call(work, "dvc", "commit", "--force", *finished)
    return work, json.loads(tally.splitlines()[-1])


@pytest.fixture(
    scope="module",
    params=[
        *(
            pytest.param(r, marks=[pytest.mark.xdist_group(r), pytest.mark.exhaustive])
            for r in ("c5c99d6", "f7b05ce")
        ),
        pytest.param(THIRD, marks=pytest.mark.xdist_group(THIRD)),
    ],
)
def upgraded(request, tmp_path_factory):
    top = tmp_path_factory.mktemp("upgrade")
    work, tally = make_old(top, request.param)
    before = captions(work)
    is_third = request.param == THIRD
    if is_third:
        assert "Run `captioning update .`" in call(work, "dvc", "repro", fails=True)
    mine = "stages/common.py" if is_third else "captioning/models/butr.py"
    with (work / mine).open("a") as file:
        file.write("# mine\n")
    said = call(top, sys.executable, "-m", "captioning", "update", work)
    return SimpleNamespace(
        top=top, work=work, tally=tally, before=before, said=said, mine=mine, is_third=is_third
    )


def test_the_copy_of_the_library_goes_and_an_edited_file_is_kept(upgraded):
    assert not (upgraded.work / "captioning").exists()
    kept = [path for path in (upgraded.work / "kept").rglob("*") if path.is_file()]
    assert kept == [upgraded.work / "kept/1" / upgraded.mine]
    assert upgraded.said.count("Kept your") == 1 and f"kept/1/{upgraded.mine}" in upgraded.said


def test_what_this_release_computes_differently_is_named_and_out_of_date(upgraded):
    assert "The composers will be trained again" in upgraded.said
    stale = json.loads(call(upgraded.work, "dvc", "status", "--json"))
    assert "planner@standard" in stale
    assert "RAC will be trained again" in upgraded.said and "train@standard-analogy" in stale
    if not upgraded.is_third:
        (note,) = [line for line in upgraded.said.splitlines() if "changed by this release" in line]
        assert "updown" not in note


def test_nothing_else_is_done_again_and_every_old_model_gives_the_same_captions(upgraded):
    work = upgraded.work
    plan = Plan(read_yaml(work / "params.yaml"))
    trainings = [stage.name for stage in plan.of_kind("train", "self_critical", "vse", "prior")]
    unchanged = [name for name in trainings if not name.endswith("-analogy")]
    again = ran(call(work, "dvc", "repro", *unchanged))
    light = {"inputs", "settings", "prepare", "splits", "sample", "vocabulary"}
    assert {name.partition("@")[0] for name in again} <= light
    run_stages(work, first="decode")
    assert len(upgraded.before) >= 4
    assert captions(work) == upgraded.before
    assert list(work.glob("reports/*/README.md"))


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
