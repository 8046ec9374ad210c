"""A narrow run: what it trains, what it keeps of a fuller one, and what it says."""

from copy import deepcopy

import pytest
from conftest import ROOT
from processes import call
from running import run_stages
from small_weights import make_backbone
from workspaces import TINY, edit

from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.matrix import Matrix
from captioning.experiment.narrowing import choose, everything, restrict, widened
from captioning.experiment.params import check_params
from captioning.experiment.rows import rows_on
from captioning.workspace.creation import init
from flows import choices
from flows.headline import headline


def profile(name):
    return read_yaml(ROOT / f"captioning/profiles/{name}.yaml")


def cut(whole, choice):
    params = deepcopy(whole)
    restrict(params, choice)
    check_params(params)
    assert everything(params) == choice
    return params


def test_train_analogy_has_the_composer_and_its_seeds_and_its_systems_variants():
    whole = profile("flickr8k")
    params = cut(whole, choose(whole, ["common"], [], choices.RAC))
    rows = rows_on(params, "common")
    systems = {"updown", "composer_first", "analogy", "analogy_rank"}
    shares = {f"{name}_{share}" for name in ("updown", "analogy") for share in ("half", "quarter")}
    closed = {f"{name}_closed" for name in systems}
    assert rows.keys() == systems | closed | shares | {"updown_seen"}
    assert len(rows["composer_first"].runs) == len(whole["seeds"])
    assert not params["outside"]


def test_splits_alone_keep_every_row_and_seed_of_theirs():
    whole = profile("flickr8k")
    params = cut(whole, choose(whole, ["common"], []))
    before, after = (rows_on(each, "common") for each in (whole, params))
    assert {n: [run.split for run in row.runs] for n, row in after.items()} == {
        n: [run.split for run in row.runs] for n, row in before.items()
    }
    assert params["outside"] == whole["outside"]


def test_a_variants_row_brings_its_system_and_an_outside_row_can_be_named():
    whole = profile("flickr8k")
    params = cut(whole, choose(whole, ["common"], ["analogy_closed", "smolvlm"]))
    assert rows_on(params, "common").keys() == {"analogy", "analogy_closed"}
    assert list(params["outside"]) == ["smolvlm"]


def test_nothing_names_a_split_that_is_gone():
    whole = profile("coco") | {"seeds": [0, 1]}
    whole["models"]["updown"]["systems"]["updown"]["seeds_on"] = ["common_2", "standard"]
    whole["variants"]["seen"]["splits"] = ["common_1", "common_2"]
    whole["outside"] = {"theirs": {"results": "a.json", "splits": ["common_2"]}}
    params = cut(whole, choose(whole, ["common_1"], []))
    assert len(rows_on(params, "common_1")["updown_seen"].runs) == 1


def test_the_headline_trains_14_captioners_as_the_full_run_would():
    whole = profile("coco")
    params = cut(whole, headline(whole))
    narrow, full = Matrix(params), Matrix(whole)
    trained = {(s, model) for s in params["splits"] for model, _ in narrow.on(s).values()}
    groups = {(f"common_{g}", model) for g in "1234" for model in ("updown", "butr", "analogy")}
    assert trained == groups | {("standard", "updown_greedy"), ("standard", "modules")}
    for model, entry in params["models"].items():
        assert entry | {"systems": {}} == whole["models"][model] | {"systems": {}}
        assert narrow.values("train", model) == full.values("train", model)


def test_splits_that_are_averaged_keep_the_same_systems():
    whole = profile("coco")
    wanted = choose(whole, ["common_1", "common_2"], ["updown"])
    kept = {("common_3", "updown"), ("common_3", "updown_seen"), ("rare", "butr")}
    dropped = {("common_1", "butr"), ("common_4", "butr"), ("common_4", "updown")}
    assert cut(whole, widened(whole, wanted, kept | dropped)) == cut(whole, wanted | kept)


def test_a_variants_row_is_not_kept_without_its_system():
    whole = profile("flickr8k")
    wanted = choose(whole, ["common"], ["updown"])
    assert widened(whole, wanted, {("common", "analogy_closed")}) == wanted


def test_values_that_need_quotes_keep_them(tmp_path, monkeypatch):
    data = tmp_path / "at 10:00"
    data.mkdir()
    (data / "dataset_coco.json").touch()
    init(tmp_path / "work", "coco", data)
    monkeypatch.chdir(tmp_path / "work")
    overrides = ["embed.open_clip.model='hf-hub:a/b'", "parse.model='which?'"]
    with choices.chosen(["standard"], [], overrides, tell=len) as params:
        assert params["prepare"]["path"] == str(data)
        assert params["embed"]["open_clip"]["model"] == "hf-hub:a/b"
        assert params["parse"]["model"] == "which?"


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
    call(work, "dvc", "commit", "--force")
    monkeypatch.chdir(work)
    (work / "artifacts/splits/standard/captions/d/d.json").unlink()
    said, before = [], (work / "params.yaml").read_text()
    with choices.chosen([], ["a"], ["+models.c.train.epochs=2"], tell=said.append):
        run_stages(work, first="evaluate")
    assert said == [
        "Running: a on standard.",
        "Keeping from an earlier run: b, b_half on standard.",
        "Leaving out, since their inputs have changed: c, c_half on standard.",
        "Leaving out: d on standard.",
        choices.THE_REST,
    ]
    assert list(read_json(work / "reports/demo/metrics.json")["standard"]) == ["a", "b", "b_half"]
    report = (work / "reports/demo/README.md").read_text()
    assert "params.yaml:** +models.c.train.epochs=2. **This run left out:** c, c_half, d" in report
    assert (work / "params.yaml").read_text() == before
