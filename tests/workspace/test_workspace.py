"""Workspaces, used as a user would: through `captioning` and `dvc`."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from processes import call
from running import run_stages
from small_weights import make_clip, make_detector, make_stanza
from workspaces import edit

import captioning
from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.datasets.location import ScenesConfig
from captioning.datasets.scenes import generate
from captioning.language.parsers import ParseConfig, Parser
from captioning.workspace.creation import init

SMALL = {
    "vse": {"size": 16, "embedding": 8, "epochs": 2},
    "entities": {"min_images": 2, "epochs": 1},
    "network": {"embedding": 16, "hidden": 16, "attention": 8},
    "train": {"epochs": 2, "learning_rate": 0.02},
    "decode.max_words": 8,
}


def test_init_points_at_the_data_and_overwrites_nothing(tmp_path):
    (tmp_path / "my data").mkdir()
    with pytest.raises(CaptioningError, match="there is no caption file under"):
        init(tmp_path / "work", "coco", tmp_path / "my data")
    (tmp_path / "my data/dataset_coco.json").touch()
    init(tmp_path / "work", "coco", tmp_path / "my data")
    prepare = read_yaml(tmp_path / "work/params.yaml")["prepare"]
    assert prepare == {"dataset": "coco", "path": str(tmp_path / "my data"), "download": False}
    assert "analytics = false" in (tmp_path / "work/.dvc/config").read_text()
    assert call(tmp_path / "work", "git", "status", "--porcelain") == ""
    with pytest.raises(CaptioningError, match="not an empty folder"):
        init(tmp_path / "work", "demo")
    with pytest.raises(CaptioningError, match="does not exist"):
        init(tmp_path / "other", "coco", tmp_path / "missing")
    assert not (tmp_path / "other").exists()


@pytest.mark.slow
def test_the_wheel_is_one_package_that_makes_the_same_workspace(tmp_path):
    call(
        ROOT,
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {
            "captioning"
        }
        wheel.extractall(tmp_path / "site")
    call(tmp_path / "site", sys.executable, "-m", "captioning", "init", "../a", "--profile", "coco")
    init(tmp_path / "b", "coco")
    listing = "git", "ls-files", "-s", ":!.captioning/library"  # which links to the installation
    assert call(tmp_path / "a", *listing) == call(tmp_path / "b", *listing)


def test_make_says_how_to_get_conda(tmp_path):
    for name in ("Makefile", "conda.txt", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    output = call(
        tmp_path,
        shutil.which("make"),
        "demo",
        fails=True,
        PATH="",
        MAMBA_EXE="",
        CONDA_EXE="",
        MAKEFLAGS="",
    )
    assert "needs micromamba, mamba or conda" in output


def test_make_demo_works_in_a_folder_that_git_ignores():
    commands = call(ROOT, "make", "--dry-run", "--assume-old=.conda/.ready", "demo", MAKEFLAGS="")
    assert "captioning init demo" in commands and "cd demo &&" in commands
    assert call(ROOT, "git", "check-ignore", "demo/dvc.lock") == "demo/dvc.lock\n"
    assert call(ROOT, "git", "ls-files", "dvc.lock") == ""


def write_coco(folder):
    examples = generate(ScenesConfig(300, 1), folder).examples
    shutil.rmtree(folder / "boxes")
    images = [
        {
            "cocoid": 1000 + int(example.id),
            "filename": Path(example.file).name,
            "filepath": {"train": "train2014", "test": "val2014"}[example.source],
            "split": example.part,
            "sentences": [{"raw": text} for text in example.captions],
        }
        for example in examples
    ]
    (folder / "dataset_coco.json").write_text(json.dumps({"images": images}))
    instances = {
        "images": [{"id": image["cocoid"]} for image in images],
        "categories": [{"id": n, "name": name} for n, name in enumerate(("cat", "dog", "bus"))],
        "annotations": [],
    }
    (folder.parent / "instances.json").write_text(json.dumps(instances))
    return [text for example in examples for text in example.captions]


@pytest.mark.pipeline
def test_every_system_of_the_coco_profile_through_detectron2_stanza_and_open_clip(tmp_path, parser):
    work, data = tmp_path / "work", tmp_path / "coco"
    texts = write_coco(data)
    call(tmp_path, "captioning", "init", "work", "--profile", "coco", "--data", "coco")
    config, weights = make_detector(work / "data/detector", "C4")
    stanza = make_stanza(work / "data/stanza", texts[:400], parser)
    parses = list(Parser(ParseConfig("stanza", stanza))(["a dog. a cat", "", "a red bus"]))
    assert [len(parse) for parse in parses] == [5, 0, 3]
    assert (parses[2][1].dep, parses[2][1].head) == ("amod", 2)

    splits = read_yaml(work / "params.yaml")[
        "splits"
    ]  # of the four groups, two; scenes lack the others' nouns
    edit(
        work,
        {
            **SMALL,
            "regions.detectron2": {
                "config": config,
                "weights": weights,
                "boxes": 4,
                "proposals": 8,
            },
            "embed.open_clip.model": make_clip(work / "data/clip"),
            "parse.model": stanza,
            "splits": {
                name: splits[name] | {"lists": None}
                for name in ("standard", "common_1", "common_3", "rare")
            },
            "evaluate.metrics": ["bleu", "rouge", "cider", "recall", "chair"],
            "evaluate.instances": [str(tmp_path / "instances.json")],
        },
    )
    models = read_yaml(work / "params.yaml")["models"]
    (work / "data/glove.txt").write_text(
        "".join(f"{word} {' 0.5' * 16}\n" for word in ("cat", "red"))
    )
    for model in models.values():
        model |= {"network": {}, "train": {}}
        if model["architecture"] == "modules":
            model["options"]["vectors_from"] = "data/glove.txt"
        if "transformer" in model["architecture"]:
            model["options"]["layers"] = 1
    quick = {"epochs": 1, "learning_rate": 0.02, "images_per_batch": 50, "validation_images": 4}
    edit(
        work, {"models": models, "train": quick, "self_critical.epochs": 1, "planner.min_count": 5}
    )
    edit(work, {"report.gallery": 1})
    run_stages(work, rough=True)
    metrics = read_json(work / "reports/coco/metrics.json")
    assert "analogy" in metrics.pop("why")
    assert list(metrics) == ["standard", "common", "rare"]
    ran_somewhere = {name for systems in metrics.values() for name in systems}
    asked = {name for model in models.values() for name in model["systems"]}
    assert ran_somewhere == asked | {"blind", "people", "updown_seen"}
    for kind, systems in metrics.items():
        systems = {name: scores for name, scores in systems.items() if name != "people"}
        assert all(("R@5" in scores) == (kind != "standard") for scores in systems.values())
    assert 0 < metrics["common"]["blind"]["CHAIRs"] <= 1
    pages = {
        name: (work / f"reports/coco/{name}.md").read_text() for name in ("rac", "cnm", "claims")
    }
    assert re.search(r"RAC\+Rank +\| paper \(not comparable\) +\| +18\.8", pages["rac"])
    assert "COCO's 80 classes" not in pages["rac"] and "another detector" in pages["rac"]
    assert re.search(r"trained with 5 +(\| +[\d.]+ \([^|]+){4}\|", pages["rac"])
    assert re.search(r"w/o \(Mod\+AMIL\) +\| modules_noisy_or", pages["cnm"])
    assert "Left out" not in pages["rac"]
    # Tables 2 and 4 need a scene-graph score, which this run does not compute.
    assert all(f"## {title} (" in pages["cnm"] for title in ("Table 1", "Table 3", "Figure 5"))
    assert re.search(r"CLIP's prototypes[^|]+\| (held|failed|could not tell)", pages["claims"])
    report = (work / "reports/coco/README.md").read_text()
    assert all(
        words in report for words in ("detectron2", "stanza", "open_clip", "the mean of 2 groups")
    )

    results = work / "artifacts/splits/standard/captions/analogy/analogy_rank.json"
    scores = captioning.score(results, data / "dataset_coco.json", metrics="cider")
    assert metrics["standard"]["analogy_rank"]["CIDEr"] == scores["CIDEr"] > 0
