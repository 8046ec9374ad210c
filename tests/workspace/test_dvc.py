"""A tiny demo through the real DVC. The tests share it, and run in order."""

import re
import sys

import pytest
from processes import call
from workspaces import TINY, edit, ran

from captioning.base.textfiles import read_json, read_yaml
from captioning.workspace.creation import init

pytestmark = [pytest.mark.pipeline, pytest.mark.xdist_group("dvc")]

TRAIN = "train@standard-updown"
SMALL = TINY | {
    "prepare.scenes": {"images": 60, "detector_images": 20},
    "detector.steps": 10,
    "splits": {"standard": {"kind": "standard"}},
    "vocabulary.min_count": 1,
    "models": {"updown": {"architecture": "updown", "systems": {"updown": {"beam": 2}}}},
    "evaluate.metrics": ["diversity"],
    "report.gallery": 0,
}


def repro(work, *arguments):
    return ran(call(work, "dvc", "repro", *arguments))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Made with a variant, which an edit then drops while it adds a seed."""
    work = tmp_path_factory.mktemp("dvc") / "work"
    init(work, "demo", changes=SMALL | {"variants": {"other": {"systems": {"updown": {}}}}})
    edit(work, {"variants": {}, "seeds": [0, 1]})
    assert "no longer calls for train@standard+other-updown" in call(work, "dvc", "repro")
    return work


def test_one_run_is_enough_after_an_edit_that_adds_and_drops_stages(work):
    rows = read_json(work / "reports/demo/metrics.json")["standard"]
    assert list(rows) == ["updown"]
    assert any(key.endswith("/seed/1") for key in rows["updown"])
    assert "up to date" in call(work, "dvc", "status")


def test_dvc_shows_the_headline_and_the_curves(work):
    shown = call(work, "dvc", "metrics", "show")
    assert "updown/" in shown
    assert max(map(len, shown.splitlines())) < 200
    assert "WARNING" not in call(work, "dvc", "plots", "show")
    assert "validation_CIDEr" in (work / "dvc_plots/index.html").read_text()
    new = call(work, "git", "status", "--porcelain", "--untracked-files=all")
    assert not re.search("gallery|report.html|library", new)


def test_a_forced_training_starts_afresh(work):
    output = call(work, "dvc", "repro", "--force", "--single-item", TRAIN)
    assert "epoch 1: loss" in output
    assert "resuming" not in output


def test_a_mistyped_key_stops_the_run_and_names_the_nearest(work):
    before = (work / "params.yaml").read_text()
    edit(work, {"train.epohcs": 1})
    output = call(work, "dvc", "repro", fails=True)
    (work / "params.yaml").write_text(before)
    assert "train.epohcs is not a setting; did you mean epochs?" in output
    assert (ran(output), "Traceback" in output) == (["plan", "settings"], False)


def test_a_target_never_gives_an_old_result_while_the_list_of_stages_is_out_of_date(work):
    before = (work / "params.yaml").read_text()
    edit(work, {"seeds": [0, 1, 3]})
    call(work, "dvc", "repro", "--dry")
    output = call(work, "dvc", "repro", "evaluate@standard", fails=True)
    (work / "params.yaml").write_text(before)
    assert "run `dvc repro` with no target" in output


def test_the_demos_command_mends_what_a_kill_has_cut(work):
    lock = (work / "dvc.lock").read_text()
    (work / "dvc.lock").write_text(lock[: lock.index("cmd: python -m stages.train") + 2])
    (work / ".dvc/tmp/rwlock").write_text('{"wri')
    output = call(work, sys.executable, "-m", "flows.terminal")
    assert re.search(rf"Stage \d+ of \d+: {TRAIN} \(unchanged\)", output)
    found = (work / "reports/demo/summary.txt").read_text()
    assert " ".join(output.split()).endswith(" ".join(found.split()))
    assert TRAIN in read_yaml(work / "dvc.lock")["stages"]


def test_an_experiment_and_an_edit_rerun_only_what_they_reach_in_one_run(work):
    who = {
        f"GIT_{role}_{key}": "a" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    edit(work, {"models.updown.systems.composer": {"plan": {}, "seeds_on": []}})
    changes = "-S", "regions.shard_size=7", "-S", "seeds=[0,2]"
    stages = set(ran(call(work, "dvc", "exp", "run", *changes, **who)))
    new = {f"{kind}@standard+2-updown" for kind in ("train", "decode")}
    composed = {"planner@standard", "decode@standard-updown"}  # which has gained an input
    assert stages == {"plan", "settings", *new, *composed, "evaluate@standard", "report"}
    assert "train@standard+2-updown" in call(work, "dvc", "dag", "--dot")
    assert list(read_json(work / "reports/demo/metrics.json")["standard"]) == ["updown", "composer"]
    assert repro(work) == []
    assert "up to date" in call(work, "dvc", "status")
