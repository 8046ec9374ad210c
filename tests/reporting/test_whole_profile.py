"""A report with every kind of row, with seeds, variants and external ones, at toy sizes."""

import csv
import json
import re
import shutil
import sys
from itertools import pairwise

import pytest
from running import run_stages
from small_weights import make_backbone, make_dual
from workspaces import edit, wide, write_own

from captioning.base.textfiles import read_json, read_yaml
from captioning.batches.chosen import read_prototypes
from captioning.datasets.dataset import read_captions, read_images
from captioning.evaluation.causes import MEASUREMENTS
from captioning.experiment.narrowing import choose, restricted
from captioning.experiment.plan import Plan
from captioning.reporting.conditions import Conditions
from captioning.reporting.run import Run
from captioning.store.layout import DATASET, SplitFiles
from captioning.workspace.creation import init
from measure import prototypes

pytestmark = [pytest.mark.pipeline, pytest.mark.xdist_group("whole_profile")]

WORDS = "a the and black white red brown big small cat dog bus bird boat horse".split()
IMAGES = 120
SCALE = ("blind", "people")


def shrink(work):
    captions = write_own(work / "data/own", IMAGES)
    names = [json.loads(line)["file_name"] for line in captions.read_text().splitlines()]
    (work / "data/said.json").write_text(json.dumps(dict.fromkeys(names, "A cat. It is black.")))
    dual = make_dual(work / "data/dual", "Siglip", WORDS)
    closed = {"backbone": make_backbone(work / "data/vit"), "image_size": 32, "cells": 2}
    small = {"min_count": 2, "epochs": 1}
    changes = {
        "prepare": {"dataset": "own", "path": "data/own", "val": 0.1, "test": 0.3},
        "regions.grid": {"backbone": dual, "dual": True, "cells": 2},
        "embed": {"backend": "dual", "dual": {"model": dual}},
        "vse": {"size": 16, "embedding": 8, "epochs": 1},
        "entities": {"min_images": 2, "epochs": 1, "top": 4},
        "prototypes.duplicate_similarity": 1,
        "planner": small,
        "evidence": {"text": True, **small},
        "network": {"embedding": 16, "hidden": 16, "attention": 8, "dropout": 0},
        "variants.closed.regions.grid": closed,
        "outside": {"theirs": {"results": "data/said.json", "splits": ["common"], "sample": 30}},
        "outside.theirs.matching": "prose",
        "train": {"epochs": 1, "learning_rate": 0.03, "validation_images": 2},
        "self_critical": {"epochs": 1, "samples": 2},
        "decode.max_words": 6,
        "evaluate.metrics": ["cider", "recall", "diversity"],
        "evaluate.declared": {closed["backbone"]: "closed"},
        "report.gallery": 1,
    }
    edit(work, wide() | changes)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("whole") / "work"
    init(work, "flickr8k")
    shrink(work)
    run_stages(work, rough=True)
    return work


def read(work, name):
    """The page, after checking that it links only to files that exist and that git keeps."""
    folder = work / "reports/flickr8k"
    text = (folder / name).read_text()
    for link in re.findall(r"\]\((.+?)\)", text):
        assert (folder / link).is_file() and re.fullmatch(r"\w+\.md|plots/.+\.png", link), link
    return text


def check_that_nothing_is_empty(work):
    """Every table has two rows or more, and every section has text of its own or subsections."""
    folder = work / "reports/flickr8k"
    for page in folder.glob("*.md"):
        blocks = read(work, page.name).strip().split("\n\n")
        for block, following in pairwise([*blocks, "# The end"]):
            assert not block.startswith("|") or len(block.splitlines()) >= 4, (page, block)
            level, next_level = (len(re.match("#*", text)[0]) for text in (block, following))
            assert not 0 < next_level <= level, (page, block)
    for path in folder.glob("tables/*.tex"):
        assert path.with_suffix(".csv").is_file()
    for path in folder.glob("tables/*.csv"):
        with path.open() as file:
            assert len(list(csv.DictReader(file))) >= 2, path


def rows(work, table):
    with (work / f"reports/flickr8k/tables/{table}.csv").open() as file:
        return {row["Key"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("name", ["README.md", "scores.md", "rac.md", "claims.md"])
def test_racs_recall_stands_beside_what_its_prototypes_hold(work, name):
    assert re.search(r"and both for .*% with `analogy`.*93.8%, 46.9% and 43.5%", read(work, name))


def test_every_system_gets_a_cause_for_each_pair(work):
    why = read_json(work / "reports/flickr8k/metrics.json")["why"]
    pairs = read_yaml(work / "params.yaml")["splits"]["common"]["pairs"]
    assert why.keys() >= {"updown", "updown_seen", "updown_closed", "analogy", "modules", "theirs"}
    assert all(list(own) == pairs for own in why.values())
    taken = {
        key: {n for each in own.values() for n in each["measurements"]} for key, own in why.items()
    }
    assert taken["updown"] == taken["analogy"] == set(MEASUREMENTS)
    assert taken["theirs"] <= set(MEASUREMENTS[:3])
    assert all(pair in read(work, "README.md").partition("## Why UpDown")[2] for pair in pairs)
    assert "## RAC\n" in read(work, "why.md")


def test_the_first_page_is_short_and_has_the_scale_the_control_and_the_seeds(work):
    first, main = read(work, "README.md"), rows(work, "main")
    assert len(first.splitlines()) < 60
    assert re.search(r"Regions: grid \(\S+\); grid \(\S+\) in the variant closed\.", first)
    assert re.search("Numeric precision: auto; trained in (fp32|bf16)", first)
    assert main.keys() >= {"blind", "people", "updown_seen", "updown_closed"}
    marks = {"updown": "open", "updown_closed": "closed", "people": "–"}
    assert {key: main[key]["Open?"] for key in marks} == marks
    assert rows(work, "common")["composer_first_closed"]["Open?"] == "closed"
    assert [bool(main[key]["CIDEr SD"]) for key in ("updown", "modules")] == [True, False]
    assert list(rows(work, "common_sample_1")) == ["theirs", "updown"] and "theirs" not in main
    assert "`theirs` captioned only" in first
    assert re.search(r"Words that counted in the references +\| In updown", read(work, "scores.md"))
    assert main["people"]["System"] == "People"


def test_every_page_is_whole_and_rows_keep_their_order(work):
    for page in (work / "reports/flickr8k").glob("*.md"):
        assert not re.search(r"\b(nan|None\b(?! has| +\|))", read(work, page.name)), page
    check_that_nothing_is_empty(work)
    keys = list(rows(work, "common"))
    assert (keys[0], keys[-3:]) == ("updown", ["updown_seen", "blind", "people"])


def test_each_images_prototypes_are_those_that_its_caption_was_written_with(work):
    assert "`tables/prototypes.jsonl`" in read(work, "rac.md")
    lines = (work / "reports/flickr8k/tables/prototypes.jsonl").read_text().splitlines()
    records = list(map(json.loads, lines))
    assert "updown" not in {record["system"] for record in records}
    own = [r for r in records if (r["split"], r["system"]) == ("common", "analogy")]
    files = SplitFiles("common")
    results = read_json(work / files.captions("analogy", "analogy"))
    assert [(r["image_id"], r["caption"]) for r in own] == [
        (str(r["image_id"]), r["caption"]) for r in results
    ]
    ids, captions = read_images(work / DATASET).ids, read_captions(work / DATASET)
    chosen = read_prototypes(work / files.system_prototypes("analogy", "analogy"))
    for record in own:
        assert [(p["image_id"], p["caption"]) for p in record["prototypes"]] == [
            (ids[captions.images[row]], captions.texts[row])
            for row in chosen[ids.index(record["image_id"])]
        ]


def test_the_composers_thresholds_and_ablations_decode_one_network(work):
    assert "plots/composer.png" in read(work, "composer.md")
    for table in ("thresholds", "ablations"):
        found = rows(work, f"common_composer_{table}")
        assert "composer_first" in found and len(found) > 2
        assert len({bool(row["CIDEr SD"]) for row in found.values()}) == 1
    assert "updown" in rows(work, "common_composer_thresholds")
    found = rows(work, "common_composer")
    assert found["updown_diverse"]["Noun false alarms@5"]
    assert found.keys() >= {"composer_learned", "analogy_composing", "analogy"}


def test_each_group_has_its_own_rows(work, tmp_path):
    copy = shutil.copytree(work, tmp_path / "copy", symlinks=True)
    pairs = {"one": ["black_cat", "red_bus"], "two": ["dog_jump", "cat_on_grass"]}
    changes = {
        "splits": {name: {"kind": "common", "pairs": own} for name, own in pairs.items()},
        "models": {"updown": {"architecture": "updown", "systems": {"updown": {"beam": 1}}}},
    }
    edit(copy, changes | {"seeds": [], "variants": {}, "outside": {}})
    run_stages(copy, first="splits", rough=True)
    with (copy / "reports/flickr8k/tables/common_by_group.csv").open() as file:
        own = {r["Group"]: float(r["CIDEr"]) for r in csv.DictReader(file) if r["Key"] == "updown"}
    check_that_nothing_is_empty(copy)
    assert list(own) == ["one", "two"] and own["one"] != own["two"]
    mean = float(rows(copy, "common")["updown"]["CIDEr"])
    assert mean == pytest.approx(sum(own.values()) / 2, abs=0.01)
    found = read_json(copy / "reports/flickr8k/metrics.json")["common"]
    assert found["blind"]["net_recall@1/pair/cat_on_grass"] == 0
    assert found["people"]["R@1/pair/cat_on_grass"] > 0
    assert "cat_on_grass" in (copy / "reports/flickr8k/report.html").read_text()


def test_a_row_at_an_earlier_step_is_plotted_and_is_not_on_the_first_page(work):
    assert "plots/common_steps.png" in read(work, "scores.md")
    assert rows(work, "common")["updown_early"]["System"] == "UpDown, step 1"
    assert "updown_early" not in rows(work, "main")


@pytest.mark.parametrize(
    ("splits", "systems", "expected"),
    [
        (["common"], ["analogy_closed", "butr"], {"butr", "analogy", "analogy_closed", *SCALE}),
        (["standard"], ["composer_first"], {"composer_first"}),
    ],
)
def test_a_narrowed_run_reports_on_what_it_has(work, tmp_path, splits, systems, expected):
    copy = shutil.copytree(
        work, tmp_path / "copy", ignore=shutil.ignore_patterns("reports"), symlinks=True
    )
    plan = Plan(read_yaml(copy / "params.yaml"))
    run_stages(copy, first="evaluate", params=restricted(plan, choose(plan, splits, systems)))
    assert read_json(copy / "reports/flickr8k/metrics.json")[splits[0]].keys() == expected
    assert all(key in read(copy, "scores.md") for key in expected)
    check_that_nothing_is_empty(copy)
    assert read(copy, "cnm.md").startswith("This run has no")
    assert "cnm.md" not in read(copy, "README.md")
    assert f"(`{systems[-1]}`)" in read(copy, "README.md").partition("aseline, ")[2][:40]


def test_the_claims_have_their_conditions_and_racs_control_is_no_system(work):
    with (work / "reports/flickr8k/tables/claims_rac.csv").open() as file:
        claims = {row["Claim"]: row["Conditions that differ"] for row in csv.DictReader(file)}
    differing = claims["RAC says more held-out pairs than UpDown"].split(", ")
    assert differing == ["regions", "data", "training", "pairs", "entities"]
    assert (
        "Not in the paper: re-ranked RAC says more held-out pairs than re-ranked UpDown" in claims
    )
    page = read(work, "claims.md")
    assert all(f"- **{name.capitalize()}.**" in page for name in differing)
    assert " to 16 steps of Adam" in page  # one model has two epochs of 8 steps
    assert re.findall(r"\| (\w+) +\| control: both words", page) == ["analogy", "analogy_cover"]
    assert not any("both" in key for key in rows(work, "common"))


def test_the_conditions_need_only_what_the_first_releases_checkpoints_hold(work, monkeypatch):
    monkeypatch.chdir(work)
    run = Run.read(Plan(read_yaml(work / "params.yaml")))
    for split in run.splits:
        for model in split.models.values():
            del model["training"]["steps_per_epoch"], model["training"]["precision"]
    assert " to 16 steps of Adam" in Conditions(run).texts["training"]


def test_reranked_rac_stands_beside_reranked_updown(work):
    assert rows(work, "main").keys() >= {"analogy_rank", "updown_rank"}
    assert rows(work, "common_differences")["analogy_rank"]["Against"] == "updown_rank"
    assert read(work, "rac.md").count("| updown_rank") == 2  # tables 2 and 4


def test_coverage_is_measured_for_both_retrievers_under_both_rules(work, monkeypatch, capsys):
    monkeypatch.setattr(prototypes, "tune_process", lambda: None)
    monkeypatch.setattr(sys, "argv", ["prototypes", str(work)])
    prototypes.main()
    found = re.findall(r"\| (ours|published) +\| (.+?) +\| +([\d.]+)", capsys.readouterr().out)
    assert len({row[:2] for row in found}) == 4 and any(float(row[2]) > 0 for row in found)
