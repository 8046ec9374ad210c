"""What the first release stored still opens, and an update reruns only what a result depends on.

The tests share one workspace, which that release's own code makes. Each leaves it up to date.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import ROOT
from processes import call
from running import run_stages
from small_weights import make_backbone
from workspaces import FIRST_TINY, edit, ran, write_own

import captioning
from captioning.base.files import json_text
from captioning.base.textfiles import read_json, read_yaml
from captioning.cli import main
from captioning.workspace import migration
from captioning.workspace.release import first_release, short_digest
from captioning.workspace.updating import update

pytestmark = [pytest.mark.pipeline, pytest.mark.xdist_group("upgrade")]

NO_STAGES = ("__init__", "common", "loading", "planned", "retrieving", "training")  # but scripts
RELEASE = "c5c99d6"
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


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {RELEASE}: run `git fetch --unshallow`")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def old_init(source, work, *options):
    call(source, sys.executable, "-m", "captioning", "init", work, "--profile", *options)


def results(work):
    files = [*work.glob("artifacts/splits/*/captions/*/*.json"), *work.glob("reports/*/*.json")]
    return {file.relative_to(work): read_json(file) for file in files}


@pytest.fixture(scope="module")
def upgraded(source, tmp_path_factory):
    top = tmp_path_factory.mktemp("upgrade")
    work = top / "work"
    old_init(source, work, "flickr8k", "--data", write_own(top / "own", 30))
    grid = {"backbone": make_backbone(work / "data/vit"), "image_size": 32, "cells": 2}
    edit(work, {**FIRST_TINY, "regions.grid": grid, "models": MODELS, "report.gallery": 0})
    call(work, "dvc", "repro")
    tally = json.loads(call(work, sys.executable, "-uc", STORE).splitlines()[-1])
    before = results(work)
    said = call(work, "captioning", "update", ".")
    return SimpleNamespace(
        top=top, work=work, tally=tally, before=before, said=said, ran=repro(work)
    )


def repro(work, *targets):
    return ran(call(work, "dvc", "repro", *targets))


def test_after_an_update_nothing_is_extracted_or_trained_and_the_scores_are_the_same(upgraded):
    assert len(upgraded.said.splitlines()) == 1
    added = {"features", "nouns", "evidence", "variants", "outside"}  # which the release lacked
    assert {name.partition("@")[0] for name in upgraded.ran} == {*migration.RUN_AGAIN, *added}
    assert len(upgraded.before) == 5
    after, metrics = results(upgraded.work), Path("reports/flickr8k/metrics.json")
    after[metrics] = {  # which has gained keys
        kind: {
            row: pytest.approx({key: after[metrics][kind][row][key] for key in own}, rel=1e-12)
            for row, own in rows.items()
        }
        for kind, rows in upgraded.before[metrics].items()
    }
    assert after == upgraded.before


@pytest.mark.parametrize("name", EXPORTED)
def test_an_old_export_gives_the_same_captions(upgraded, name):
    said = captioning.load(upgraded.top / name).caption(upgraded.top / "own", top=3)
    assert said == read_json(upgraded.top / "said.json")[name]


def test_an_old_study_has_the_same_tally(upgraded, capsys):
    main(["study", "tally", str(upgraded.top / "study"), str(upgraded.top / "votes.csv"), "--json"])
    assert json.loads(capsys.readouterr().out) == upgraded.tally


def test_a_comment_a_message_and_a_moved_file_rerun_nothing(upgraded):
    work = upgraded.work
    for file in [*work.glob("captioning/**/*.py"), *work.glob("stages/*.py")]:
        text = file.read_text().replace("is damaged or cut short", "is broken")
        file.write_text(text.replace("store.weights import", "store.tensors import") + "# A note\n")
    (work / "captioning/store/weights.py").rename(work / "captioning/store/tensors.py")
    assert repro(work) == ["settings"]


def test_a_model_from_outside_is_watched_and_reruns_its_stages_alone(upgraded):
    work, last = upgraded.work, "train@standard-gru"
    (work / "my_models").mkdir()
    file = shutil.copy(ROOT / "examples/gru.py", work / "my_models/gru.py")
    edit(work, {"models.gru": {"architecture": "my_models.gru:Gru", "systems": {"gru": {}}}})
    assert repro(work, last) == ["settings", "prototypes@standard-gru", last]

    file.write_text(file.read_text().replace("nn.Tanh()", "nn.ReLU()"))
    assert repro(work, last, "train@standard-analogy") == ["watch@code", "settings", last]

    file.unlink()  # which must not leave DVC with a dependency that it cannot find
    assert "there is no my_models/gru.py here" in call(work, "dvc", "repro", fails=True)
    edit(work, {"models": MODELS})
    assert repro(work, "settings")[0] == "watch@code"
    assert not read_json(work / ".captioning/watched.json")["watch"]


def test_an_edit_to_the_captions_is_noticed(upgraded):
    captions = upgraded.top / "own/metadata.jsonl"
    before = captions.read_text()
    captions.write_text(before.replace('["', '["One more.", "', 1))
    try:
        assert repro(upgraded.work, "regions") == ["settings", "prepare"]
    finally:
        captions.write_text(before)


def test_the_list_of_the_first_releases_files_is_right(source):
    files = [f for top in ("captioning", "stages", "flows") for f in (source / top).rglob("*")]
    files = [f for f in (*files, source / "dvc.yaml") if f.is_file() and f.suffix != ".pyc"]
    assert first_release() == {f.relative_to(source).as_posix(): short_digest(f) for f in files}


def test_every_recipe_is_carried_over_but_an_edited_or_stale_one(source, tmp_path):
    """With a made-up dvc.lock, since the demo's models would take minutes to train."""
    work = tmp_path / "work"
    old_init(source, work, "demo")
    butr = work / "captioning/models/butr.py"
    butr.write_text(butr.read_text().replace("margin + hardest", "2 * margin + hardest"))
    call(work, sys.executable, "-m", "stages.settings")

    def fingerprints():
        found = {}
        for file in sorted((work / "artifacts/settings").rglob("*.json")):
            if file.stem not in (*migration.RUN_AGAIN, *NO_STAGES * (file.parent.name == "code")):
                data, path = file.read_bytes(), str(file.relative_to(work))
                found[path] = {"path": path, "md5": migration._md5(data), "size": len(data)}
        return found

    lock = {f"{path.split('/')[-1][:-5]}@{path}": dep for path, dep in fingerprints().items()}
    stages = {name: {"cmd": "true", "deps": [dep]} for name, dep in lock.items()}
    (work / "dvc.lock").write_text(json_text({"schema": "2.0", "stages": stages}))
    notes = update(work)
    assert "These ran with edited code, and will run again: train@" in notes[-1]
    carried = (work / "dvc.lock").read_text()
    update(work)
    assert (work / "dvc.lock").read_text() == carried

    edit(work, {"models.transformer.train.warm_up": 3})
    run_stages(work, last="settings")
    recorded = [stage["deps"][0] for stage in read_yaml(work / "dvc.lock")["stages"].values()]
    now = fingerprints()
    stale = {dep["path"] for dep in recorded if dep != now.get(dep["path"], dep)}
    assert stale == {
        f"artifacts/settings/runs/common/{model}/train.json" for model in ("butr", "transformer")
    }
