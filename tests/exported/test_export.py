"""Own data in, an exported system out, and the pipeline's captions from it."""

import json
import re
import shutil
from contextlib import chdir

import pytest
import torch
from PIL import Image
from running import run_stages
from screens import explanations, fits
from small_weights import make_backbone, make_clip, make_detector, make_detr, make_dual
from workspaces import TINY, edit, write_own

import captioning
from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json
from captioning.batches.corpus import Corpus
from captioning.benchmark.split import Split
from captioning.cli import main
from captioning.datasets.dataset import read_images
from captioning.diagnosis.likelihood import ModelLikelihood
from captioning.experiment.loading import open_loader
from captioning.exported.given import list_pictures
from captioning.exported.likelihoods import likelihood_of
from captioning.exported.listed import result_ids
from captioning.exported.writing import export
from captioning.models.word_predictor import FLOOR
from captioning.store.layout import DATASET, SETTINGS, SplitFiles
from captioning.store.weights import read_weights
from captioning.workspace.creation import init

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("export")]

GRID = {
    "updown": {
        "architecture": "updown",
        "systems": {
            "updown": {},
            "updown_rl": {"self_critical": True},
            "composer": {"plan": {}},
            "debiased": {"prior_weight": 0.5},
        },
    },
    "composer_learned": {
        "architecture": "updown",
        "train": {"compose": {"min_count": 2}},
        "systems": {"composer_learned": {}, "composer_learned_rl": {"self_critical": True}},
    },
    "butr": {"architecture": "butr", "systems": {"butr_rank": {"beam": 10, "rerank": "own"}}},
    "modules": {"architecture": "modules", "systems": {"modules": {"beam": 1}}},
    "analogy": {
        "architecture": "analogy",
        "systems": {
            "analogy": {},
            "analogy_rank": {"beam": 10, "rerank": "vse"},
            "by_vse": {"prototypes": {"retriever": "vse", "count": 2}},
            "analogy_cover": {"prototypes": {"whole_pool": True}},
            "by_chance": {"prototypes": {"retriever": "random"}},
        },
    },
}


def said(work, model, system):
    """The test pictures, and the captions that the pipeline gave them."""
    results = read_json(work / SplitFiles("standard").captions(model, system))
    return [work.parent / "own" / r["image_id"] for r in results], [r["captions"] for r in results]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("export") / "work"
    init(work, "flickr8k", write_own(work.parent / "own", 50).parent)
    grid = {"backbone": make_backbone(work / "data/vit"), "image_size": 32, "cells": 2}
    edit(work, {**TINY, "regions.grid": grid, "models": GRID, "prepare.test": 0.2})
    edit(work, {"precision": "fp32"})
    run_stages(work, last="decode")
    return work


@pytest.fixture(scope="module")
def analogy(work):
    export(work, "analogy", work.parent / "analogy")
    return work.parent / "analogy"


@pytest.mark.parametrize(
    ("model", "system"), [(model, system) for model in GRID for system in GRID[model]["systems"]]
)
def test_a_test_image_gets_the_pipelines_captions(work, tmp_path, caplog, model, system):
    export(work, system, tmp_path / "out")
    assert "export" not in caplog.text
    paths, expected = said(work, model, system)
    loaded = captioning.load(tmp_path / "out")
    assert loaded.caption(paths) == [ranked[0] for ranked in expected]
    if system != "modules":  # whose beam of one has no more
        assert loaded.caption(paths[::-1], top=5) == expected[::-1]
    assert len(set(map(tuple, expected))) > 1 or system == "modules"


def test_rerank_turns_a_system_into_its_ranked_sibling(work, analogy):
    paths, expected = said(work, "analogy", "analogy_rank")
    assert captioning.load(analogy).caption(paths, top=5, rerank=True) == expected
    assert expected != said(work, "analogy", "analogy")[1]


def test_an_export_gives_the_workspaces_likelihoods_and_runs_contrast(work, analogy, capsys):
    files, loaded = SplitFiles("standard"), captioning.load(analogy)
    with chdir(work):
        loader = open_loader(files, files.system_prototypes("analogy", "analogy"))
        ids, test = read_images(DATASET).ids, Split.read(files.split).test
    rows, parts = {ids[row]: row for row in test}, loaded.components
    cases = [(image, text) for text in ("a red bus", "two cats") for image in rows]
    expected = ModelLikelihood(parts.model, parts.tokenizer, loader, rows)(cases)
    found = likelihood_of(loaded, {image: work.parent / "own" / image for image in rows})(cases)
    assert found == pytest.approx(expected, abs=1e-2) and len(set(found)) == len(cases)
    main(["contrast", str(work.parent / "own"), "--model", str(analogy), "--pairs", "red_bus"])
    assert re.search(r"\| red_bus +\| +[1-9]", capsys.readouterr().out)


def test_the_index_holds_training_images_alone(work, analogy):
    train = Split.read(work / SplitFiles("standard").split).train
    ids = read_images(work / DATASET).ids
    assert read_images(analogy / "index").ids == [ids[image] for image in train]
    assert len(Corpus.read(analogy / "index/words.parquet").images) == 5 * len(train)


def test_an_export_with_a_detector_and_clip_outlives_its_workspace(tmp_path):
    work = tmp_path / "work"
    init(work, "flickr8k", write_own(tmp_path / "own", 20).parent)
    config, weights = make_detector(work / "data/detector", "FPN")
    detector = {"config": config, "weights": weights, "boxes": 4, "proposals": 8}
    ranked = {"analogy_rank": {"beam": 10, "rerank": "embed"}}
    changes = {
        "regions": {"backend": "detectron2", "detectron2": detector, "geometry": True},
        "embed": {"backend": "open_clip", "open_clip": {"model": make_clip(work / "data/clip")}},
        "prototypes.retriever": "embed",
        "models": {"analogy": {"architecture": "analogy", "systems": ranked}},
    }
    edit(work, TINY | changes)
    run_stages(work, last="decode")
    main(["export", "analogy_rank", str(tmp_path / "out"), "--workspace", str(work)])
    paths, expected = said(work, "analogy", "analogy_rank")
    shutil.rmtree(work)
    moved = (tmp_path / "out").rename(tmp_path / "moved (copy)")
    assert str(tmp_path) not in (moved / "system.json").read_text()
    assert captioning.load(moved).caption(paths, top=5) == expected


def test_an_export_holds_a_hub_detector_and_its_page_draws_the_boxes(tmp_path):
    work, out, page = tmp_path / "work", tmp_path / "out", tmp_path / "why.html"
    init(work, "flickr8k", write_own(tmp_path / "own", 20).parent)
    dual = make_dual(work / "data/dual", "Siglip", ["a"])
    boxes = {"backbone": dual, "dual": True, "detector": make_detr(work / "data/detr")}
    boxes |= {"detector_size": 64, "threshold": 0, "max_boxes": 3}
    ranked = {"updown_rank": {"beam": 5, "rerank": "embed"}}
    changes = {
        "regions": {"backend": "hub_boxes", "hub_boxes": boxes},
        "embed": {"backend": "dual", "dual": {"model": dual}},
        "models": {"updown": {"architecture": "updown", "systems": ranked}},
        "precision": "fp32",
    }
    edit(work, TINY | changes)
    run_stages(work, last="decode")
    export(work, "updown_rank", out)
    paths, expected = said(work, "updown", "updown_rank")
    shutil.rmtree(work)
    assert captioning.load(out).caption(paths, top=5) == expected
    main(["caption", str(paths[0]), "--model", str(out), "--explain", str(page)])
    assert re.search("<header>.*?</svg>", page.read_text())[0].count("<rect") == 3
    assert "every object that the detector found" in page.read_text()


def test_the_command_prints_text_or_results_and_names_a_broken_picture(
    work, analogy, tmp_path, capsys
):
    paths, expected = said(work, "analogy", "analogy")
    (tmp_path / "in/deep").mkdir(parents=True)
    shutil.copy(paths[0], tmp_path / "in/a.PNG")
    shutil.copy(paths[1], tmp_path / "in/deep/b.jpg")
    (tmp_path / "in/notes.txt").touch()
    command = ["caption", str(tmp_path / "in"), "--model", str(analogy)]
    main(command)
    assert capsys.readouterr().out == (
        f"{tmp_path}/in/a.PNG\t{expected[0][0]}\n{tmp_path}/in/deep/b.jpg\t{expected[1][0]}\n"
    )
    (tmp_path / "in/cut.png").write_bytes(paths[0].read_bytes()[:99])
    with pytest.raises(SystemExit, match="1 of 3 pictures could not be read"):
        main([*command, "--json", "--top", "2"])
    printed = capsys.readouterr()
    assert "cut.png" in printed.err
    assert json.loads(printed.out) == [
        {"image_id": name, "caption": ranked[0], "captions": ranked[:2]}
        for name, ranked in zip(("a.PNG", "b.jpg"), expected, strict=False)
    ]


def test_ids_are_those_of_the_caption_file(tmp_path):
    names = ["COCO_val2014_000000000042.jpg", "000000000802.jpg", "1000092795.jpg"]
    assert result_ids([tmp_path / name for name in names], False) == [42, 802, "1000092795.jpg"]
    assert result_ids([tmp_path / "007.png"], True) == [7]
    assert result_ids([tmp_path / "a/x.png", tmp_path / "b/x.png"], False) == ["a/x.png", "b/x.png"]


@pytest.mark.parametrize("system", ["analogy", "modules"])
def test_the_page_explains_each_word_and_keeps_a_name_as_text(work, tmp_path, system):
    paths, expected = said(work, system, system)
    named = shutil.copy(paths[0], tmp_path / "<img src=x>.png")
    export(work, system, tmp_path / "out")
    out = tmp_path / "why.html"
    main(["caption", str(named), "--model", str(tmp_path / "out"), "--explain", str(out)])
    page = out.read_text()
    assert re.findall("<figcaption>(.*?)<", page) == expected[0][0].split()
    for figure in re.findall("<figure>.*?</figure>", page):
        assert figure.count("<rect") == 4 + 3  # the cells; the mask's ground, the veil, the outline
        names = re.findall("<span>([^%<]*)</span>", figure)
        assert names[:2] == ["outlined region", "whole picture"] and len(names) == 5
        assert all(bool(re.fullmatch(r".+ \[\d\]", n)) == (system == "analogy") for n in names[2:])
    assert "<img" not in page and "&lt;img src=x&gt;" in page and "http" not in page


def visit(tab, work, folder, system, *options):
    """Open the page that explains the first test picture."""
    export(work, system, folder / "out")
    model = next(model for model in GRID if system in GRID[model]["systems"])
    given = [said(work, model, system)[0][0], "--model", folder / "out"]
    main(["caption", *map(str, given), "--explain", str(folder / "why.html"), *options])
    tab.goto((folder / "why.html").as_uri())
    assert tab.title() == f"Captions by {system}, trained on the split standard" and fits(tab)


@pytest.mark.parametrize("tab", ["phone"], indirect=True)
@pytest.mark.parametrize(
    ("system", "kind"), [("analogy", "Prototype words"), ("modules", "Modules")]
)
def test_the_page_has_a_legend_for_its_own_labels(work, tmp_path, tab, system, kind):
    visit(tab, work, tmp_path, system)
    assert tab.locator("dt").all_text_contents() == ["Regions", kind]


def test_the_page_shows_what_the_word_predictor_did(work, tmp_path, tab):
    visit(tab, work, tmp_path, "composer_learned")
    assert tab.locator("dt").all_text_contents() == ["Regions", "Word predictor"]
    assert tab.locator("header .predictor").count() == 8
    loaded = captioning.load(tmp_path / "out")
    pictures = list_pictures(said(work, "composer_learned", "composer_learned")[0][0])
    (why,) = next(loaded.results(pictures, explain=True)).explanations
    step, (share, factor) = next(iter(why.predictions.items()))
    predictor = loaded.components.model.word_predictor
    content = predictor.word_of[loaded.components.vocabulary.encode(why.words)[step]]
    assert share == why.shares[predictor.words[content]]
    assert factor == pytest.approx(share / float(predictor.usual[content]) + FLOOR, rel=1e-4)
    bar = tab.locator("figure").nth(step).locator(".predictor span")
    assert bar.all_text_contents() == [f"odds × {factor:.2f}", f"{share:.0%}"]


def test_the_page_says_which_words_a_plan_fixed(work, tmp_path, tab):
    visit(tab, work, tmp_path, "composer", "--top", "3")
    (_, _, free), *planned = explanations(tab)
    assert free == ["The model wrote it without a plan."] and len(planned) == 2
    for caption, _, (note,) in planned:
        assert caption.startswith(re.search("start with “(.+)”", note)[1])


def test_python_takes_pillows_images_and_names_bad_input(work, analogy, tmp_path):
    export(work, "updown", tmp_path / "out")
    paths, expected = said(work, "updown", "updown")
    loaded = captioning.load(str(tmp_path / "out"))
    with Image.open(paths[0]) as image:
        assert loaded.caption(image.convert("RGBA")) == [expected[0][0]]
    assert loaded.caption([]) == []
    for given, options, message in (
        (tmp_path / "none.jpg", {}, "none.jpg does not exist"),
        (tmp_path / "out", {}, "no picture under"),
        (tmp_path / "out/system.json", {}, "cannot read the image"),
        ([5], {}, "not int"),
        (paths, {"top": 0}, "top must be from 1 to 100"),
    ):
        with pytest.raises(CaptioningError, match=message):
            loaded.caption(given, **options)


def test_what_cannot_be_exported_or_loaded_is_refused(work, analogy, tmp_path):
    for arguments, message in (
        ((work, "analgy", tmp_path / "a"), "did you mean analogy"),
        ((work, "analogy", tmp_path / "a", "rare"), "does not run on rare"),
        ((work, "analogy", analogy), "not an empty folder"),
        ((tmp_path, "analogy", tmp_path / "a"), "is not a workspace"),
    ):
        with pytest.raises(CaptioningError, match=message):
            export(*arguments)
    assert not any(tmp_path.iterdir())
    with pytest.raises(SystemExit, match=r"takes the name of an \.html file"):
        main(["caption", "--explain", "a.jpg", "b.jpg", "--model", str(analogy)])
    with pytest.raises(CaptioningError, match="is not an exported system"):
        captioning.load(work)
    settings = read_json(analogy / "system.json")
    for version, message in ((2, "format version 2"), (1, "copy the export's whole folder")):
        (tmp_path / "system.json").write_text(json.dumps({**settings, "version": version}))
        with pytest.raises(CaptioningError, match=message):
            captioning.load(tmp_path)


def test_precision_reruns_what_it_rounds_and_goes_into_the_report_and_the_export(work, tmp_path):
    copy = shutil.copytree(work, work.with_name("bf16"), symlinks=True)

    def fingerprints():
        return {path: path.read_bytes() for path in (copy / SETTINGS).rglob("*.json")}

    before = fingerprints()
    edit(copy, {"precision": "bf16"})
    run_stages(copy, last="settings")
    changed = {
        path.stem.split("@")[0] for path, data in fingerprints().items() if data != before[path]
    }
    assert changed == {"regions", "prior", "train", "self_critical", "decode", "evaluate", "report"}

    models = {"updown": {"architecture": "updown", "systems": {"updown": {}}}}
    edit(copy, {"models": models, "report.gallery": 0})
    run_stages(copy)
    assert "bf16; trained in bf16" in (copy / "reports/own/README.md").read_text()
    rough, exact = (
        read_weights(folder / SplitFiles("standard").checkpoint("updown"), "captioner")[0]
        for folder in (copy, work)
    )
    assert {tensor.dtype for tensor in rough.values()} == {torch.float32}
    assert not rough["output.weight"].equal(exact["output.weight"])
    export(copy, "updown", tmp_path / "out")
    paths, expected = said(copy, "updown", "updown")
    assert captioning.load(tmp_path / "out").caption(paths, top=5) == expected
