"""A narrow run: what it trains, what it keeps of a fuller one, and what it says."""

import re
from types import SimpleNamespace

import pytest
from conftest import ROOT
from processes import call
from running import run_stages
from small_weights import make_backbone
from workspaces import TINY, edit, wide

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.narrowing import choose, everything, restricted, widened
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.workspace.creation import init
from flows import choices
from flows.graph import _gpus
from flows.headline import headline, rac_by_default


def profile(name, **changes):
    return Plan(read_yaml(ROOT / f"captioning/profiles/{name}.yaml") | changes)


def cut(whole, choice):
    params = restricted(whole, choice)
    check_params(params)
    assert everything(Plan(params)) == choice
    return Plan(params)


def test_train_analogy_has_the_composer_and_its_seeds_and_its_systems_variants():
    whole = Plan(wide())
    plan = cut(whole, choose(whole, ["common"], [], choices.RAC))
    systems = {"updown", "composer_first", "composer_learned", "analogy", "analogy_rank"}
    shares = {"updown_half", "analogy_half"}
    closed = {f"{name}_closed" for name in systems - {"composer_learned"}}
    assert plan.rows("common").keys() == systems | closed | shares | {"updown_seen", "updown_rank"}
    for name in ("composer_first", "composer_learned"):
        assert len(plan.rows("common")[name].conditions) == len(whole.params["seeds"])
    assert not plan.of_kind("external")


@pytest.mark.parametrize("name", ["demo", "flickr8k", "coco"])
def test_a_split_alone_has_just_the_stages_that_the_whole_run_has_for_it(name):
    whole = profile(name)
    for split in whole.params["splits"]:
        stages = cut(whole, choose(whole, [split], [])).stages
        own = {n for n in whole.stages if re.search(rf"@{split}\b", n)}
        assert own <= stages.keys()
        assert all(stages[each].settings == whole.stages[each].settings for each in own)


def test_a_variants_row_brings_its_system_and_an_external_row_can_be_named():
    whole = Plan(wide())
    plan = cut(whole, choose(whole, ["common"], ["analogy_closed", "smolvlm"]))
    assert plan.rows("common").keys() == {"analogy", "analogy_closed"}
    assert "external@common-smolvlm" in plan.stages


def test_nothing_names_a_split_that_is_gone():
    params = profile("coco", seeds=[0, 1]).params
    params["models"]["updown"]["systems"]["updown"]["seeds_on"] = ["common_2", "standard"]
    params["variants"]["seen"]["splits"] = ["common_1", "common_2"]
    params["outside"] = {"theirs": {"results": "a.json", "splits": ["common_2"]}}
    plan = cut(Plan(params), choose(Plan(params), ["common_1"], []))
    assert len(plan.rows("common_1")["updown_seen"].conditions) == 1


def test_the_headline_trains_14_captioners_as_the_full_run_would():
    whole = profile("coco")
    trainings = cut(whole, headline(whole)).of_kind("train")
    groups = {f"common_{g}-{model}" for g in "1234" for model in ("updown", "butr", "analogy")}
    assert {s.key for s in trainings} == groups | {"standard-updown_greedy", "standard-modules"}
    assert all(stage.settings == whole.stages[stage.name].settings for stage in trainings)


def test_train_analogy_on_coco_gives_the_papers_main_comparison_with_12_captioners():
    whole = profile("coco")
    systems = ("updown", "updown_rank", "butr", "butr_rank", "analogy", "analogy_rank")
    choice = rac_by_default([], whole)
    assert choice == {(f"common_{g}", name) for g in "1234" for name in systems}
    assert len(cut(whole, choice).of_kind("train")) == 12
    assert rac_by_default(["common_2"], whole) == {("common_2", name) for name in systems}
    for plan, splits in ((whole, ["standard"]), (profile("flickr8k"), [])):
        assert rac_by_default(splits, plan) == choose(plan, splits, [], choices.RAC)


def test_splits_that_are_averaged_keep_the_same_systems():
    whole = profile("coco")
    wanted = choose(whole, ["common_1", "common_2"], ["updown"])
    kept = {("common_3", "updown"), ("common_3", "updown_seen"), ("rare", "butr")}
    dropped = {("common_1", "butr"), ("common_4", "butr"), ("common_4", "updown")}
    assert widened(whole, wanted, kept | dropped) == wanted | kept


def test_a_variants_row_is_not_kept_without_its_system():
    whole = Plan(wide())
    wanted = choose(whole, ["common"], ["updown"])
    assert widened(whole, wanted, {("common", "analogy_closed")}) == wanted


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ((["comon"], [], []), "no split 'comon'; did you mean common?"),
        (([], ["$(id)"], []), "no system '$(id)'; the choices are"),
        ((["standard"], ["composer_learned"], []), "none of these systems runs on these splits"),
        (([], [], [], ["butr", "updown"]), "no system 'butr'"),
        (([], [], ["train.epohcs=2"]), "train.epohcs"),
        (([], ["updown"], ["models.modules.train.epohcs=2"]), "models.modules.train.epohcs"),
        ((["standard"], [], ["models=3"]), "models is 3"),
    ],
)
def test_a_wrong_choice_is_named_and_changes_nothing(tmp_path, monkeypatch, choice, message):
    init(tmp_path, "demo")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CaptioningError, match=re.escape(message)), choices.chosen(*choice):
        pass
    assert call(tmp_path, "git", "status", "--porcelain") == ""


def test_every_seeds_and_variants_training_gets_its_gpus():
    params = profile("coco", seeds=[0, 1]).params
    params["train"]["processes"] = 4
    params["variants"]["seen"]["train"] = {"processes": 2}
    meta = read_yaml(ROOT / "dvc.yaml")["stages"]["train"]["do"]["meta"]
    for name, gpus in {"common_1+1-updown": 4, "common_1+seen+1-updown": 2}.items():
        assert _gpus(SimpleNamespace(meta=meta, addressing=f"train@{name}"), Plan(params)) == gpus


@pytest.mark.pipeline
def test_a_fuller_reports_rows_stay_while_their_inputs_hold(tmp_path, monkeypatch):
    work = tmp_path / "work"
    init(work, "demo")
    grid = {"backbone": make_backbone(tmp_path / "vit"), "image_size": 32, "cells": 2}
    changes = {
        "prepare.scenes": {"images": 60, "detector_images": 1},
        "detector.train": False,
        "regions.backend": "grid",
        "regions.grid": grid,
        "splits": {"standard": {"kind": "standard"}},
        "vocabulary.min_count": 1,
        "models": {n: {"architecture": "updown", "systems": {n: {"beam": 2}}} for n in "abcd"},
        "variants": {"half": {"systems": {"b": {}, "c": {}}, "share": 0.5}},
        "train.epochs": 1,
        "report.gallery": 0,
    }
    edit(work, TINY | changes)
    run_stages(work)
    call(work, "dvc", "repro", "inputs")
    call(work, "dvc", "commit", "--force")
    monkeypatch.chdir(work)
    (work / "artifacts/splits/standard/captions/d/d.json").unlink()
    said, before = [], (work / "params.yaml").read_text()
    with choices.chosen([], ["a"], ["models.c.train.epochs=2"], tell=said.append) as run:
        assert (work / "params.yaml").read_text() == before
        for stage in ("evaluate@standard", "report"):
            call(work, "dvc", "repro", "--single-item", stage, **run.variables)
    assert said == [
        "Running: a on standard.",
        "Keeping from an earlier run: b, b_half on standard.",
        "Leaving out, since their inputs have changed: c, c_half on standard.",
        "Leaving out: d on standard.",
        choices.THE_REST,
    ]
    assert list(read_json(work / "reports/demo/metrics.json")["standard"]) == ["a", "b", "b_half"]
    report = (work / "reports/demo/README.md").read_text()
    assert "params.yaml:** models.c.train.epochs=2. **This run left out:** c, d, c_half" in report
    assert "up to date" in call(work, "dvc", "status", "settings", "train@standard-c")
    assert "changed" in call(work, "dvc", "status", "report")  # so the choices cannot last
