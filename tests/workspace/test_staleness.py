"""A change of result, and no other, changes what a stage depends on."""

import shutil
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from processes import call
from workspaces import edit, ran, write_own

from captioning.base.errors import CaptioningError
from captioning.base.files import write_json
from captioning.base.plugins import importing_from
from captioning.base.sources import plugin_sources
from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.plan import Plan
from captioning.store import digests
from captioning.store.layout import PARAMS, PLAN, RELEASE, settings_file
from captioning.workspace import recipes
from captioning.workspace.creation import init
from captioning.workspace.planning import refresh_plan
from captioning.workspace.recipes import Recipes
from captioning.workspace.release import check_release
from captioning.workspace.stage_list import read_stage_list, require_current_list, watch_new_files
from captioning.workspace.stage_settings import plan_for_stage, read_settings, write_settings

PLUGIN = """
import json, tomllib
from pathlib import Path
from mine.gru import Gru

class Mine(Gru):
    def read(self, name):
        return Path("prompt.toml"), Path("data") / "words.json", Path(__file__).with_name(name)
"""


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def work(tmp_path, monkeypatch):
    changes = {
        "seeds": [0, 1],
        "splits": {"standard": {"kind": "standard"}},
        "models.modules.systems.modules.seeds_on": [],
        "variants": {"half": {"systems": {"updown": {"seeds_on": []}}, "share": 0.5}},
    }
    init(tmp_path / "work", "demo", changes=changes)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


def settings():
    with importing_from(Path()):
        write_settings(plan := Plan(read_yaml(PARAMS)))
    return {name: settings_file(name).read_bytes() for name in plan.stages}


def changed_by(change):
    before = settings()
    change()
    return {name for name, now in settings().items() if now != before.get(name)} - {"report"}


def is_watched(path):
    refresh_plan()
    watched = [Path(item["path"]) for item in read_stage_list().values() if "path" in item]
    watched.append(Path(read_yaml(PARAMS)["prepare"]["path"]))  # which `settings` depends on itself
    return any(Path(path).is_relative_to(each) for each in watched)


@pytest.mark.parametrize(
    ("key", "value", "stale"),
    [
        ("regions.shard_size", 7, ""),
        ("regions.grid.cells", 3, ""),  # of a backend that is not in use
        ("train.checkpoint_seconds", 1, ""),
        ("train.beta1", 0.9, ""),  # its default
        ("device", "cpu", ""),
        ("checkpoint_seconds", 1, ""),
        ("models.analogy.systems.analogy.seeds_on", ["standard"], ""),
        ("models.modules.systems.modules.beams", {"standard": 2}, "decode@standard-modules"),
        ("models.modules.train", {"epochs": 9}, "train@standard-modules"),
        ("variants.half.network", {"hidden": 8}, "train@standard+half-updown"),
        ("variants.half.share", 0.25, "sample@standard+half"),
        ("vse.epochs", 3, "vse@standard vse@standard+1"),
        (
            "models.modules.systems.modules.seeds_on",
            ["standard"],
            "train@standard+1-modules decode@standard+1-modules evaluate@standard",
        ),
    ],
)
def test_a_setting_reaches_its_own_stages_alone(work, key, value, stale):
    assert changed_by(lambda: edit(work, {key: value})) == set(stale.split())


def test_a_plugin_counts_by_the_bytes_of_all_that_it_reads(work):
    put("mine/gru.py", (ROOT / "examples/gru.py").read_text())
    put("mine/model.py", PLUGIN)
    read = ["prompt.toml", "data/words.json", "mine/computed.json", "mine/gru.py", "given/a.txt"]
    for name in ("mine/unused.py", *read):
        Path(name).exists() or put(name, "")
    entry = {"architecture": "mine.model:Mine", "systems": {"own": {"seeds_on": []}}}
    edit(work, {"models.own": entry})
    its_own = {"train@standard-own", "decode@standard-own"}
    for name in read[:-1]:
        assert changed_by(lambda name=name: put(name, Path(name).read_text() + "\n")) == its_own
        assert is_watched(name)
    for name in ("mine/unused.py", read[-1]):
        assert not changed_by(lambda name=name: put(name, "\n"))


def test_imported_features_count_wherever_they_lie_and_are_read_once(work, monkeypatch):
    features = work.parent / "elsewhere/a.npy"
    put(features, "ones")
    edit(work, {"regions.backend": "imported", "regions.imported": {"path": str(features.parent)}})
    monkeypatch.setattr(digests, "LARGE", 0)
    assert changed_by(lambda: put(features, "zeros")) == {"regions@base"}
    assert is_watched(features)
    monkeypatch.setattr(digests, "file_digest", None)
    assert not changed_by(lambda: None)


def test_a_file_behind_a_linked_folder_counts_and_only_that_file_is_read_again(work, monkeypatch):
    features, part = work.parent / "features", work.parent / "other_disk"
    for file in (features / "a.npy", part / "b.npy"):
        put(file, "ones")
    edit(work, {"regions.backend": "imported", "regions.imported": {"path": str(features)}})
    monkeypatch.setattr(digests, "LARGE", 0)
    assert changed_by(lambda: (features / "val").symlink_to(part)) == {"regions@base"}
    watch_new_files(Plan(read_yaml(PARAMS)))
    assert list(read_json(PLAN)["plan"]["links"].values()) == [{"path": str(features)}]
    (part / "loop").symlink_to(features)
    read, file_digest = [], digests.file_digest
    monkeypatch.setattr(digests, "file_digest", lambda file: read.append(file) or file_digest(file))
    assert changed_by(lambda: put(part / "b.npy", "zeros")) == {"regions@base"}
    assert read == [features / "val/b.npy"]


def test_an_update_adds_a_loop_that_the_list_of_stages_lacks(work):
    listed = read_json(PLAN)
    write_json(PLAN, {"plan": {k: v for k, v in listed["plan"].items() if k != "links"}})
    refresh_plan()
    assert read_json(PLAN) == listed


@pytest.mark.pipeline
def test_dvc_notices_a_replaced_photograph_behind_a_link(tmp_path):
    data, work, moved = tmp_path / "data", tmp_path / "work", tmp_path / "other_disk"
    write_own(data, 20)
    pictures = next(path for path in data.iterdir() if path.is_dir())
    pictures.rename(moved)
    pictures.symlink_to(moved)
    init(work, "flickr8k", data)
    # The stages after `prepare` depend on this table. Checking their tools would take most of the time.
    table, script = work / "artifacts/dataset/images.parquet", work / "stages/settings.py"
    put(script, script.read_text().replace("check_needs(params, plan)", "pass"))

    def repro():
        return [name.partition("@")[0] for name in ran(call(work, "dvc", "repro", "prepare"))]

    assert "prepare" in repro()
    before = table.read_bytes()
    assert repro() == ["links"]
    first, second = sorted(moved.iterdir())[:2]
    shutil.copyfile(second, first)
    assert repro() == ["links", "settings", "prepare"]
    assert table.read_bytes() != before
    data.rename(tmp_path / "renamed")
    edit(work, {"prepare.path": str(tmp_path / "renamed"), "prepare.captions": []})
    assert "prepare" in repro()


def test_a_detectors_config_counts_with_the_one_that_it_builds_on(work):
    put("data/own.yaml", '_BASE_: "base.yaml"\n')
    put("data/base.yaml", "SEED: 1\n")
    edit(work, {"regions.detectron2.config": "data/own.yaml"})
    assert changed_by(lambda: put("data/base.yaml", "SEED: 2\n")) == {"regions@base"}


def test_an_edited_script_reruns_its_stages(work):
    script = Path("stages/vocabulary.py")
    stale = changed_by(lambda: put(script, script.read_text().replace("split.train", "split.val")))
    assert stale == {"vocabulary@standard", "vocabulary@standard+half"}
    assert is_watched(script)


def test_the_files_of_a_class_are_those_that_it_imports(tmp_path):
    files = {"p/__init__": "", "p/a": "from . import b", "p/b": "def f(): import far", "p/c": ""}
    for name, text in (files | {"own": "from p import a\nimport captioning", "far": ""}).items():
        put(tmp_path / f"{name}.py", text)
    with importing_from(tmp_path):
        found = [file.relative_to(tmp_path).as_posix() for file in plugin_sources("own:X")[1]]
    assert found == ["far.py", "own.py", "p/__init__.py", "p/a.py", "p/b.py"]


def test_another_release_says_so(work):
    check_release()
    write_json(RELEASE, read_json(RELEASE) | {"version": "0.0.1"})
    with pytest.raises(CaptioningError, match=r"another release.*captioning update"):
        check_release()


def test_every_recipes_code_is_declared():
    assert not Recipes(ROOT).undeclared(), (
        "if a result has changed, raise the version in recipes.json; then run `make recipes`"
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    copy = tmp_path_factory.mktemp("library") / "captioning"
    shutil.copytree(ROOT / "captioning", copy, ignore=shutil.ignore_patterns("*.pyc"))
    return copy


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("models/analogy.py", "models.analogy models.analogy_transformer"),
        ("vision/regions.py", "stages.regions"),
        ("vision/small_detector.yaml", "stages.detector"),
        ("training/trainer.py", "stages.prior stages.train stages.self_critical"),
        ("systems/rerankers/by_vse.py", ""),
    ],
)
def test_an_edit_to_the_library_counts_until_it_is_declared(library, monkeypatch, file, stale):
    monkeypatch.setattr(recipes, "LIBRARY", library)
    monkeypatch.setattr(recipes, "RECIPES", library / "workspace/recipes.json")
    Recipes(ROOT).declare()
    put(library / file, (library / file).read_text() + "EDITED = 1\n")
    edited = Recipes(ROOT)
    assert edited.undeclared() == stale.split()
    assert all(isinstance(edited.mark(name), str) for name in stale.split())
    edited.declare()
    assert all(Recipes(ROOT).mark(name) == edited.declared[name].version for name in stale.split())


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("vision/extractors/grid.py", ""),  # the demo uses the detector
        ("vision/embedders/clip.py", ""),
        ("language/backends/with_stanza.py", ""),
        ("vision/imported/tsv.py", ""),
        ("language/repair.py", "parse splits@standard evaluate@standard"),
        ("vision/extractors/detector.py", "detector@base regions@base"),
    ],
)
def test_a_stage_depends_on_the_code_of_its_own_parts_only(work, library, monkeypatch, file, stale):
    monkeypatch.setattr(recipes, "LIBRARY", library)
    monkeypatch.setattr(recipes, "RECIPES", library / "workspace/recipes.json")
    Recipes(ROOT).declare()
    assert b"extractors" not in settings()["regions@base"]  # which is part of the cache's key
    edited = (library / file).read_text() + "EDITED = 1\n"
    assert changed_by(lambda: put(library / file, edited)) == set(stale.split())


def test_comments_and_docstrings_in_the_library_make_no_recipe_stale(library, monkeypatch):
    monkeypatch.setattr(recipes, "LIBRARY", library)
    monkeypatch.setattr(recipes, "RECIPES", library / "workspace/recipes.json")
    Recipes(ROOT).declare()
    file = library / "base/errors.py"
    text = file.read_text().replace('"""', '"""Reworded. ', 1)
    text = text.replace(
        "    if not condition:", '    """A new docstring."""\n    if not condition:'
    )
    put(file, f"# A comment.\n\n{text}")
    assert Recipes(ROOT).undeclared() == []
    put(file, text.replace("if not condition:", "if condition:"))
    assert set(Recipes(ROOT).undeclared()) > set(Recipes(ROOT).declared)  # and their parts


def test_a_stage_run_alone_sees_each_edit_that_the_settings_stage_would(work):
    def seen():
        return read_settings(plan_for_stage("splits@standard"), "splits@standard")

    put("data/concepts.yaml", "built_in: true")
    edit(work, {"splits.standard.concept_file": "data/concepts.yaml"})
    first, script = seen(), Path("stages/splits.py")
    put("data/concepts.yaml", "built_in: true\nanimate: {goat: [kid]}")
    assert seen()["files"] != first["files"]
    put(script, f"{script.read_text()}EDITED = 1")
    assert seen()["code"] != first["code"]


def test_checkpoint_seconds_reaches_training_from_either_place(work):
    def seconds():
        name = "train@standard-updown"
        return read_settings(plan_for_stage(name), name)["train"]["checkpoint_seconds"]

    assert seconds() == 60
    edit(work, {"train.checkpoint_seconds": 5})
    assert seconds() == 5


def test_a_model_that_is_put_back_is_no_longer_hidden_from_dvc(work):
    files = {name: Path(name).read_text() for name in ("params.yaml", "plan.json", ".dvcignore")}
    checkpoint = "artifacts/splits/standard/models/modules.safetensors"
    write_json(
        Path("dvc.lock"), {"stages": {"train@standard-modules": {"outs": [{"path": checkpoint}]}}}
    )
    edit(work, {"models.modules.systems.modules.splits": []})
    refresh_plan()
    assert Path(".dvcignore").read_text().endswith(f"\n/{checkpoint}\n")
    for name in ("params.yaml", "plan.json"):
        put(name, files[name])
    with pytest.raises(CaptioningError, match=r"(?s)captioning update.*\.dvcignore hides"):
        require_current_list(Plan(read_yaml(PARAMS)))
    refresh_plan()
    assert Path(".dvcignore").read_text() == files[".dvcignore"]


def test_no_stage_imports_torch_that_needs_none():
    light = "plan inputs prepare parse splits nouns sample vocabulary external evaluate".split()
    imports = ", ".join(f"stages.{name}" for name in light)
    said = call(ROOT, sys.executable, "-c", f"import sys, {imports}; print('torch' in sys.modules)")
    assert said == "False\n"


def test_few_files_lie_loose():
    assert len(list(ROOT.glob("captioning/*.py"))) <= 8
