"""docs/tutorial.md, command by command, on generated pictures and a small random encoder."""

import csv
import re
import shlex

import pytest
from conftest import ROOT
from PIL import Image
from processes import call
from ruamel.yaml import YAML
from running import run_stages
from small_weights import make_dual
from workspaces import edit

from captioning.base.textfiles import read_json
from captioning.datasets.location import ScenesConfig
from captioning.datasets.scenes import generate

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
WORDS = "a the and black white red brown big small cat dog bus bird boat horse".split()


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", TUTORIAL)


def write_photos(scratch, folder):
    folder.mkdir()
    rows = [blocks("csv")[0].splitlines()[0].split(",")]
    for number, scene in enumerate(generate(ScenesConfig(500, 1), scratch).examples):
        Image.open(scratch / scene.file).save(folder / f"{number:04}.jpg")
        rows += [[f"{number:04}.jpg", caption] for caption in scene.captions[:2]]
    with (folder / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def edit_as_told(work, proposed):
    splits, *concepts = proposed[proposed.index("# For params.yaml") :].split("---\n")
    (work / "data/concepts.yaml").write_text("".join(concepts))
    edit(work, {"splits": {"common_1": YAML().load(splits)["splits"]["common_1"]}})
    edit(work, {f"models.updown.systems.{k}": v for k, v in YAML().load(blocks("yaml")[0]).items()})


def shrink(work):
    dual = make_dual(work / "data/dual", "Siglip", WORDS)
    changes = {
        "regions.grid": {"backbone": dual, "dual": True, "cells": 2},
        "embed.dual.model": dual,
        "prototypes.duplicate_similarity": 1,
        "network": {"embedding": 16, "hidden": 24, "attention": 8, "dropout": 0},
        "train": {"epochs": 1, "learning_rate": 0.02, "validation_images": 2},
        "evaluate.metrics": ["cider", "recall"],
        "report.gallery": 0,
    }
    edit(work, changes)


@pytest.mark.pipeline
def test_the_tutorial_leads_from_photographs_to_a_report(tmp_path):
    write_photos(tmp_path / "scenes", tmp_path / "photos")
    here, printed = tmp_path, {}
    for line in "".join(blocks("sh")).splitlines():
        program, first, *rest = shlex.split(line)
        if program == "cd":
            shrink(here := here / first)
        elif line == "dvc repro":  # the same stages, without a start of Python for each
            run_stages(here)
        else:
            printed[first] = call(here, program, first, *rest)
        if first == "pairs":
            edit_as_told(here, printed[first])
    assert "images: 500" in printed["inspect"]
    baseline, _, _ = printed["reports/flickr8k/summary.txt"].splitlines()
    assert "pairs that it never saw" in baseline
    rows = read_json(here / "reports/flickr8k/metrics.json")["common"]
    assert all("net_recall@1" in rows[key] for key in ("updown", "composer_first", "people"))
    assert re.search(r"0001\.jpg\t\w", printed["caption"])
    assert (tmp_path / "why.html").is_file()
