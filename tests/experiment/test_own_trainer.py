"""A language model, a plug-in's tokenizer, a user's trainer and results by seed, in one workspace."""

import csv
import json
import shutil
import sys

import pytest
from conftest import ROOT
from running import run_stages
from small_captioners import make_captioner
from small_weights import make_backbone, make_lm
from workspaces import TINY, edit, write_own

import captioning
from captioning import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.exported.writing import export
from captioning.store.layout import SplitFiles, settings_file
from captioning.workspace.creation import init

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own_trainer")]

# It knows the pictures' own captions, and so does best.
TRAINER = """
import json, shutil, sys
from pathlib import Path
from helper import ORACLE
data, results, seed = sys.argv[1:]
shutil.copytree(data, f"given{seed}", dirs_exist_ok=True)
known = {row["file_name"]: row["text"] for row in map(json.loads, Path(ORACLE).open())}
images = json.loads(Path(data, "test.json").read_text())["images"]
said = [{"image_id": i["id"], "caption": known[i["file_name"]][int(seed)]} for i in images]
Path(results).write_text(json.dumps(said))
"""
LETTERS = """
from string import ascii_lowercase
from mine.gru import Gru

class Letters:
    known = "??? " + ascii_lowercase
    def __len__(self):
        return len(self.known)
    def encode(self, words):
        return [self.known.index(letter) for word in words for letter in f" {word}"]
    def decode(self, ids):
        return "".join(self.known[index] for index in ids).split()

class Speller(Gru):
    @classmethod
    def make_tokenizer(cls, options):
        return Letters()
"""
ONCE = {"seeds_on": []}
MODELS = {
    "updown": {"architecture": "updown", "systems": {"updown": {"beam": 2}}},
    "lm": {
        "architecture": "lm",
        "options": {"model": "data/lm", "prefix": 2, "rank": 2},
        "train": {"epochs": 2},
        "systems": {
            "lm": {"beam": 3, **ONCE},
            "lm_mbr": {"search": "mbr", "options": {"samples": 4, "evidence": 0}, **ONCE},
            "lm_rl": {"beam": 4, "self_critical": True, "rerank": "vse", **ONCE},
        },
    },
    "letters": {"architecture": "mine.letters:Speller", "systems": {"letters": ONCE}},
}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("own_trainer") / "work"
    captions = write_own(work.parent / "own", 80)
    init(work, "flickr8k", captions.parent)
    shutil.copytree(ROOT / "examples", work / "mine")
    (work / "mine/letters.py").write_text(LETTERS)
    (work / "trainer").mkdir()
    (work / "trainer/my train.py").write_text(TRAINER)
    (work / "trainer/helper.py").write_text(f"ORACLE = {str(captions)!r}")
    names = [json.loads(line)["file_name"] for line in captions.open()]
    for seed, text in enumerate(("a black cat", "a dog")):
        (work / f"data/common_{seed}.json").write_text(json.dumps(dict.fromkeys(names, text)))
    make_lm(work / "data/lm")
    command = f"{sys.executable} 'trainer/my train.py' {{data}} {{results}} {{seed}}"
    changes = {
        "seeds": [0, 1],
        "prepare.test": 0.3,
        "regions.grid": {
            "backbone": make_backbone(work / "data/vit"),
            "image_size": 32,
            "cells": 2,
        },
        "splits": {"common": {"kind": "common", "pairs": ["black_cat", "red_bus", "dog_jump"]}},
        "models": MODELS,
        "outside": {"mine": {"command": command}, "files": {"results": "data/{split}_{seed}.json"}},
        "train.images_per_batch": 8,
        "self_critical.samples": 2,
        "evaluate.metrics": ["cider", "recall"],
        "report.gallery": 1,
    }
    edit(work, TINY | changes)
    run_stages(work)
    return work


def test_a_trainers_row_has_seeds_and_can_be_best(work):
    report = work / "reports/own"
    with (report / "tables/common.csv").open() as file:
        rows = {row["Key"]: row for row in csv.DictReader(file)}
    assert {key for key, row in rows.items() if row["CIDEr SD"]} == {"updown", "mine", "files"}
    assert [rows[key]["Open?"] for key in ("mine", "lm")] == ["unknown", "open"]
    best, sure = (report / "summary.txt").read_text().splitlines()[1:]
    assert best.startswith("mine does best") and "2 seeds" in sure
    assert '"key":"mine"' in (report / "report.html").read_text().replace(" ", "")


def test_a_trainer_is_told_nothing_of_the_test_images(work):
    given = {path.stem: read_json(path) for path in (work / "given0").iterdir()}
    assert given.keys() == {"train", "val", "test", "test_with_nouns"}
    assert given["test"] == given["test_with_nouns"] and not given["test"]["annotations"]
    assert "black_cat" not in json.dumps(given)
    ids = {name: {image["id"] for image in given[name]["images"]} for name in given}
    assert given["train"]["annotations"] and not ids["test"] & (ids["train"] | ids["val"])


def test_a_trainer_counts_by_its_code_and_by_what_that_imports(work):
    files = read_json(work / settings_file("external@common+1-mine"))["files"]
    assert {"trainer/my train.py", "trainer/helper.py"} <= files.keys()
    assert list(read_json(work / settings_file("external@common+1-files"))["files"]) == [
        "data/common_1.json"
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sh -c 'echo out of memory; exit 3' {results}", "ended with status 3"),
        ("true {results}", "wrote no {results}"),
        ("no-such-trainer {results}", "cannot run no-such-trainer"),
    ],
)
def test_a_failing_command_shows_its_own_output(work, tmp_path, capfd, command, message):
    copy = shutil.copytree(work, tmp_path / "copy", symlinks=True)
    edit(copy, {"outside": {"mine": {"command": command}}})
    with pytest.raises(CaptioningError, match=f"outside.mine: .*{message}"):
        run_stages(copy, "external", "external")
    assert ("out of memory" in capfd.readouterr().out) == ("status" in message)


def test_the_example_fine_tunes_a_vision_language_model(work, tmp_path, monkeypatch, capsys):
    from examples import finetune_vlm

    model, results = make_captioner(tmp_path / "vlm", "chat"), tmp_path / "results.json"
    given = work / "given0", work.parent / "own", results, "--model", model, "--max-tokens", 3
    monkeypatch.setattr(sys, "argv", ["finetune_vlm", *map(str, given), "--pictures", "8"])
    finetune_vlm.main()
    assert "step 2: loss" in capsys.readouterr().out
    wanted = read_json(work / "given0/test.json")["images"]
    assert [each["image_id"] for each in read_json(results)] == [image["id"] for image in wanted]


@pytest.mark.parametrize(
    ("model", "system"), [("lm", "lm_rl"), ("lm", "lm_mbr"), ("letters", "letters")]
)
def test_an_export_with_its_own_tokenizer_stands_alone(work, tmp_path, model, system):
    export(work, system, tmp_path / "out")
    said = read_json(work / SplitFiles("common").captions(model, system))[:3]
    assert all(len(set(each["captions"])) == len(each["captions"]) for each in said)
    loaded = captioning.load(tmp_path / "out", trust_code=model == "letters")
    pictures = [work.parent / "own" / each["image_id"] for each in said]
    assert loaded.caption(pictures) == [each["caption"] for each in said]
    assert (tmp_path / "out/pretrained/model.safetensors").exists() == (model == "lm")


def test_what_needs_the_list_of_words_is_refused(work, monkeypatch):
    monkeypatch.chdir(work)
    params = read_yaml(work / "params.yaml")
    params["models"] = {"lm": MODELS["lm"] | {"systems": {"lm": {"edit": {}}}}}
    assert Plan(params).stages
    with pytest.raises(CaptioningError, match="edit works on the split's list of words"):
        check_params(params)
