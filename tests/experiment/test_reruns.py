"""Further seeds, variants and outside rows, with a dual encoder and composer_first, in one workspace."""

import json
import re

import numpy as np
import pytest
from running import run_stages
from screens import explanations
from small_weights import make_backbone, make_dual
from workspaces import TINY, edit

import captioning
from captioning.base.textfiles import read_json
from captioning.benchmark.split import Split
from captioning.cli import main
from captioning.datasets.dataset import read_images
from captioning.evaluation.scores import read_scores
from captioning.exported.writing import export
from captioning.store.layout import DATASET, SplitFiles
from captioning.store.weights import read_weights
from captioning.systems.searches.diverse import PENALISED
from captioning.workspace.creation import init

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reruns")]

ONCE = {"seeds_on": []}
SYSTEMS = {
    "updown": {},
    "composer_first": {"edit": {"threshold": 0.02}, **ONCE},
    "updown_mbr": {"search": "mbr", "options": {"samples": 16}, **ONCE},
    "never": {"edit": {"threshold": 1}, **ONCE},
    "updown_diverse": {"diversity": 2, **ONCE},
    "updown_rank": {"rerank": "embed", **ONCE},
}
WORDS = "a the and black white red brown big small cat dog bus bird boat horse".split()
COMMON = SplitFiles("common")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("reruns") / "work"
    init(work, "demo")
    dual = make_dual(work / "data/dual", "Siglip", WORDS)
    closed = {
        "systems": {"composer_first": {}},
        "regions": {"grid": {"backbone": make_backbone(work / "data/vit"), "image_size": 32}},
        "embed": {"backend": "none"},
        "evidence": {"text": False},
    }
    said = [
        {"image_id": image, "says": "A **cat**. It is black.", "protocol": {"model": "m"}}
        for image in range(150)
    ]
    (work / "data/said.json").write_text(json.dumps(said))
    changes = {
        "prepare.scenes": {"images": 150, "detector_images": 1},
        "detector": {"train": False},
        "regions.backend": "grid",
        "regions.grid": {"backbone": dual, "dual": True, "cells": 2},
        "embed": {"backend": "dual", "dual": {"model": dual}},
        "evidence": {"text": True, "min_count": 4, "epochs": 2},
        "splits": {"common": {"kind": "common", "pairs": ["black_cat", "red_bus", "big_bird"]}},
        "models": {"updown": {"architecture": "updown", "systems": SYSTEMS}},
        "train.epochs": 4,
        "evaluate.metrics": ["recall"],
        "evaluate.declared": {closed["regions"]["grid"]["backbone"]: "closed"},
        "seeds": [0, 1],
        "variants": {"seen": {"systems": {"updown": ONCE}, "seen": True}, "closed": closed},
        "outside": {"theirs": {"results": "data/said.json", "caption_key": "says"}},
    }
    edit(work, TINY | changes)
    run_stages(work, "evaluate")
    return work


def said(work, system, split="common"):
    results = read_json(work / SplitFiles(split).captions("updown", system))
    return {str(result["image_id"]): result["captions"] for result in results}


def test_every_row_is_scored_and_marked(work):
    scores, header = read_scores(work / COMMON.scores)
    rows = header["rows"]
    further = {"updown_seen", "composer_first_closed", "blind", "people", "theirs"}
    assert rows.keys() == SYSTEMS.keys() | further
    assert scores.keys() == rows.keys() | {"updown@1"}
    assert rows["updown"]["seeds"] == [0, 1]
    assert scores["theirs"].details["protocol"] == {"model": "m"}
    assert read_json(work / COMMON.external("theirs"))[0]["caption"] == "A cat. It is black."
    assert {name for name in rows if rows[name]["open"] is False} == {
        "composer_first_closed",
        "blind",
        "people",
    }
    assert scores["blind"].headline["net_recall@1"] == 0
    assert scores["people"].headline["net_recall@1"] > 0


def test_a_further_seed_trains_another_model(work):
    first, second = (
        read_weights(work / SplitFiles(split).checkpoint("updown"), "captioner")[0]
        for split in ("common", "common+1")
    )
    assert any(not first[name].equal(second[name]) for name in first)


def test_seen_trains_on_as_many_images_and_on_no_test_image(work):
    own, seen = (
        Split.read(work / SplitFiles(name).folder / "split.parquet")
        for name in ("common", "common+seen")
    )
    assert len(seen.train) == len(own.train)
    assert np.isin(seen.train, own.val).any()
    assert set(seen.train) <= {*own.train, *own.val}
    assert seen.test.tolist() == own.test.tolist()


def test_systems_also_caption_images_that_only_have_the_noun(work):
    split, ids = Split.read(work / COMMON.split), read_images(work / DATASET).ids
    captioned = set(said(work, "updown"))
    assert captioned > {ids[image] for image in split.test}
    assert captioned.isdisjoint(ids[image] for image in (*split.train, *split.val))


def test_a_rewriting_search_that_is_never_sure_changes_nothing(work):
    assert said(work, "never") == said(work, "updown") != said(work, "composer_first")


def test_mbr_chooses_other_captions_than_the_beam(work):
    plain, chosen = said(work, "updown"), said(work, "updown_mbr")
    assert any(own[0] not in plain[image] for image, own in chosen.items())


def test_diverse_search_keeps_the_first_caption_and_says_more_words(work):
    plain, diverse = said(work, "updown"), said(work, "updown_diverse")
    assert [each[0] for each in diverse.values()] == [each[0] for each in plain.values()]
    words = [sum(len(set(" ".join(c).split())) for c in s.values()) for s in (plain, diverse)]
    assert words[0] < words[1]


@pytest.mark.parametrize(
    ("row", "system", "split"),
    [
        ("composer_first", "composer_first", "common"),
        ("updown_mbr", "updown_mbr", "common"),
        ("updown_rank", "updown_rank", "common"),
        ("composer_first_closed", "composer_first", "common+closed"),
    ],
)
def test_an_export_says_what_the_pipeline_said(work, tmp_path, row, system, split):
    export(work, row, tmp_path / "out")
    images, expected = read_images(work / DATASET), said(work, system, split)
    paths = dict(zip(images.ids, images.paths(work / DATASET), strict=True))
    found = captioning.load(tmp_path / "out").caption([paths[image] for image in expected])
    assert found == [captions[0] for captions in expected.values()]
    assert not (tmp_path / "out/embedder").exists()  # the extractor serves as both


def explained(work, tmp_path, tab, capsys, system, *options):
    """Open the page of 12 pictures. Return each printed caption with the page's notes on it."""
    export(work, system, tmp_path / "out")
    images, page = read_images(work / DATASET), tmp_path / "why.html"
    paths = dict(zip(images.ids, images.paths(work / DATASET), strict=True))
    chosen = [paths[image] for image in list(said(work, system))[:12]]
    capsys.readouterr()
    main(
        ["caption", *map(str, [*chosen, "--model", tmp_path / "out", "--explain", page]), *options]
    )
    printed = [line.split("\t")[1] for line in capsys.readouterr().out.splitlines()]
    tab.goto(page.as_uri())
    assert tab.title() == f"Captions by {system}, trained on the split common"
    headings, words, notes = zip(*explanations(tab), strict=True)
    assert list(headings) == [" ".join(each) for each in words] == printed
    return list(zip(printed, notes, strict=True))


def test_explain_leads_from_the_draft_to_each_printed_caption(work, tmp_path, tab, capsys):
    found = explained(work, tmp_path, tab, capsys, "composer_first", "--rerank", "--top", "5")
    drafts = [captions[0] for captions in said(work, "updown").values()]
    edited = 0
    for number, (caption, (*history, ranks)) in enumerate(found):
        old, new = map(int, re.findall(r"rank (\d+)", ranks))
        assert new == number % 5 + 1
        if len(history) > 1:
            edited += 1
            assert old == 1 and f"draft was “{drafts[number // 5]}”" in history[0]
            assert "%), " in history[-1] and history[-1].endswith(f"“{caption}”.")
        else:
            assert history[0].startswith("The model wrote it")
    # The re-ranker puts an unedited caption first for some pictures.
    assert edited and any("has no edits" in notes[0] for _, notes in found[::5])


def test_explain_says_how_mbr_chose(work, tmp_path, tab, capsys):
    found = explained(work, tmp_path, tab, capsys, "updown_mbr")
    for (_, (note,)), beam in zip(found, said(work, "updown").values(), strict=False):
        assert "gave it rank 1 of" in note and note.endswith(f"best caption was “{beam[0]}”.")


def test_explain_marks_the_captions_that_a_diverse_search_penalised(work, tmp_path, tab, capsys):
    found = explained(work, tmp_path, tab, capsys, "updown_diverse", "--top", "2")
    assert [notes for _, notes in found] == [[], [PENALISED]] * 12
