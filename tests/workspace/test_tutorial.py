"""docs/tutorial.md, command by command and through DVC, on generated pictures and tiny encoders."""

import csv
import json
import re
import shlex

import pytest
from conftest import ROOT
from PIL import Image
from processes import environment
from small_weights import make_backbone, make_clip

from captioning.base.textfiles import read_json
from captioning.cli import main
from captioning.datasets.location import ScenesConfig
from captioning.datasets.scenes import generate
from captioning.workspace import first_run, schedules

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
RATES = {
    "hit": "R",
    "noun false alarm": "noun_false_alarms",
    "modifier false alarm": "modifier_false_alarms",
}


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", TUTORIAL)


def write_photos(scratch, folder):
    folder.mkdir()
    rows = [blocks("csv")[0].splitlines()[0].split(",")]
    for number, scene in enumerate(generate(ScenesConfig(600, 1), scratch).examples):
        Image.open(scratch / scene.file).save(folder / f"{number:04}.jpg")
        rows += [[f"{number:04}.jpg", caption] for caption in scene.captions[:2]]
    with (folder / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def shrink(folder, patch):
    tiny = {
        "regions.grid": {"backbone": make_backbone(folder / "vit"), "image_size": 32, "cells": 2},
        "embed.open_clip.model": make_clip(folder / "clip"),
        "prototypes.duplicate_similarity": 1,
        "network": {"embedding": 16, "hidden": 24, "attention": 8, "dropout": 0},
        "train.learning_rate": 0.02,
        "entities.epochs": 1,
        "evidence.epochs": 1,
        "decode.max_words": 8,
        "evaluate.metrics": ["cider", "recall"],
        "report.gallery": 0,
    }
    patch.setattr(first_run, "QUICK_ON_PICTURES", first_run.QUICK_ON_PICTURES | tiny)
    patch.setattr(schedules, "MOST_EPOCHS", 1)
    for name, value in environment().items():
        patch.setenv(name, value)


def check_the_page(report):
    """Each count is the report's, and RAC has prototypes for every picture."""
    data = json.loads(
        re.search('id="data">(.*?)</script>', (report / "report.html").read_text())[1]
    )
    figures, (split,) = read_json(report / "metrics.json")["common"], data["splits"]
    systems = {system["key"]: system for system in split["systems"]}
    assert systems.keys() == {*first_run.SYSTEMS, "updown_seen"}
    with (report / "tables/counts.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(systems) * 2 * len(split["pairs"]) * 4
    for row in rows:
        _, key, depth, pair, outcome, found, images = row.values()
        assert systems[key]["counts"][depth][pair][outcome][:2] == [int(found), int(images)]
        if outcome in RATES:
            figure = figures[key][f"{RATES[outcome]}@{depth}/pair/{pair}"]
            assert figure == pytest.approx(int(found) / int(images))
    assert len(split["images"]) > figures["analogy"]["images"]  # some have only one of the words
    assert [bool(own) for own in systems["analogy"]["prototypes"]] == [True] * len(split["images"])


@pytest.mark.pipeline
def test_the_tutorial_leads_from_photographs_to_an_answer(tmp_path, monkeypatch, capsys):
    write_photos(tmp_path / "scenes", tmp_path / "photos")
    shrink(tmp_path, monkeypatch)
    monkeypatch.chdir(tmp_path)
    printed = {}
    for line in "".join(blocks("sh")).splitlines():
        program, first, *rest = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(first)
        else:
            capsys.readouterr()
            main([first, *rest])
            printed[first] = capsys.readouterr()

    report, said = tmp_path / "photos-run/reports/photos", " ".join(printed["run"].out.split())
    sentences = (report / "summary.txt").read_text().splitlines()
    assert len(sentences) == 3 and said.index("takes about") < said.index(" ".join(sentences))
    assert "Of 600 pictures" in said and "photos-run/reports/photos/README.md" in said
    assert "train@common-analogy" in printed["run"].err
    check_the_page(report)
    assert re.search(r"0001\.jpg\t\w", printed["caption"].out)
    assert (tmp_path / "why.html").is_file()

    monkeypatch.chdir(tmp_path)
    main(["run", "photos"])
    again = capsys.readouterr()
    assert again.out.startswith("Resuming") and "Stage" not in again.err
