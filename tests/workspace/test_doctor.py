"""Every missing part is named before a run starts."""

import re
import shutil
from functools import reduce
from types import SimpleNamespace

import pytest
import torch
from conftest import ROOT
from PIL import Image
from small_weights import make_backbone

from captioning import cli
from captioning.base.errors import CaptioningError
from captioning.base.hardware import NvidiaGpu
from captioning.base.textfiles import read_yaml
from captioning.evaluation import java
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.workspace import doctor
from captioning.workspace.creation import init


def profile(name, changes):
    values = read_yaml(ROOT / f"captioning/profiles/{name}.yaml")
    for key, value in changes.items():
        *parents, last = key.split(".")
        reduce(dict.get, parents, values)[last] = value
    return check_params(values), Plan(values)


def set_free(monkeypatch, gigabytes):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=gigabytes * 10**9))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CAPTIONING_CLUSTER", raising=False)


def test_all_that_is_missing_is_named_at_once(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(java, "find_program", lambda name: None)
    changes = {
        "device": "cuda",
        "prepare": {"dataset": "flickr8k", "path": "nowhere"},
        "regions.grid.backbone": "no/such/backbone",
        "embed": {"backend": "open_clip", "open_clip": {"model": "ViT-B-32"}},
        "parse.model": "no_such_model",
        "models.modules.options": {"vectors": "glove", "vectors_from": "no.txt"},
    }
    with pytest.raises(CaptioningError) as raised:
        doctor.check_needs(*profile("flickr8k", changes))
    for words in (
        "device: device is cuda, but torch sees no GPU",
        "data: the data folder nowhere does not exist",
        "regions: cannot load the backbone 'no/such/backbone'",
        "embed: the openai weights were trained with another activation",
        "parser: cannot load spaCy's model no_such_model",
        "vectors: there is no file of word vectors at no.txt",
        "java: scoring with bleu, meteor, rouge, cider needs Java",
    ):
        assert words in str(raised.value)


def test_training_needs_its_gpus_and_its_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-compiler")
    with pytest.raises(CaptioningError, match=r"train\.compile needs no-compiler"):
        doctor.Doctor(*profile("demo", {"device": "cpu", "train.compile": True}), {}).device()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(CaptioningError, match="processes is 4, and torch sees 2 GPUs"):
        doctor.Doctor(*profile("demo", {"models.analogy.train": {"processes": 4}}), {}).device()


def test_a_cpu_build_of_torch_is_a_fault_on_a_machine_with_a_gpu(monkeypatch, caplog):
    def build(name):
        return doctor.Doctor(*profile("demo", {"device": name}), {}).build()

    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(doctor, "nvidia_gpus", list)
    assert build("auto").endswith("the CPU")
    monkeypatch.setattr(doctor, "nvidia_gpus", lambda: [NvidiaGpu("GPU-0", "H100", 0, True)])
    for name in ("auto", "cuda"):
        with pytest.raises(CaptioningError, match=r"\(H100\).*make env BUILD=cuda.*device to cpu"):
            build(name)
    assert build("cpu").endswith("the CPU")
    monkeypatch.setattr(doctor, "PARTS", ["build"])
    doctor.check_needs(*profile("demo", {"device": "auto"}))  # a run only warns
    assert "make env BUILD=cuda" in caplog.text
    monkeypatch.setattr(torch.version, "cuda", "12.9")
    assert build("auto").endswith("CUDA 12.9")


def test_the_coco_profiles_count_and_cost_are_those_in_the_docs():
    checks = doctor.Doctor(*profile("coco", {}), {})
    count = len(checks.plan.of_kind("train"))
    assert checks.cost() == f"{count} captioners"  # the images have not been counted yet
    checks.images = 123_287
    hours = re.search(r"estimate: (about \d+ GPU hours).* assumed 30 ms", checks.cost())[1]
    page = (ROOT / "docs/reproducing.md").read_text()
    assert hours in page and f"`reproduce` | {count} |" in page


def test_weights_are_tried_once_and_again_when_their_folder_goes(tmp_path, monkeypatch, parser):
    (tmp_path / "data").mkdir()
    for name in "ab":
        Image.new("RGB", (8, 8)).save(tmp_path / f"data/{name}.png")
    (tmp_path / "data/captions.csv").write_text("image,caption\na.png,a dog\nb.png,a cat\n")
    grid = {"backbone": make_backbone(tmp_path / "vit"), "image_size": 32, "cells": 2}
    changes = {"prepare": {"dataset": "own"}, "regions.grid": grid, "evaluate.metrics": ["recall"]}
    changes["models"] = {"a": {"architecture": "updown", "systems": {"a": {}}}}
    params, loads, load = profile("flickr8k", changes), [], doctor.make_extractor
    monkeypatch.setattr(doctor, "Parser", lambda config: parser)
    monkeypatch.setattr(doctor, "make_extractor", lambda *given: loads.append(1) or load(*given))
    doctor.check_needs(*params)
    doctor.check_needs(*params)
    assert len(loads) == 1
    found = {each.part: each.text for each in doctor.Doctor(*params, {}).examine()}
    assert found["data"] == "2 captioned images under data"
    assert found["regions"] == "grid gives 5 regions of 16 values"
    shutil.rmtree(tmp_path / "vit")
    with pytest.raises(CaptioningError, match="regions: cannot load"):
        doctor.check_needs(*params)


def test_the_disk_must_hold_the_download_and_the_features_three_times(monkeypatch, tmp_path):
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))
    params, images, each = profile("coco", {}), 123_287, 36 * 2048 * 2  # 18.2 GB
    set_free(monkeypatch, 88)
    with pytest.raises(CaptioningError, match=r"88\.0 GB free: free some space"):
        doctor.check_disk(*params, images, each)
    set_free(monkeypatch, 89)
    assert "89.0 GB free" in doctor.check_disk(*params, images, each)

    for name in ("train2014.zip", "val2014.zip"):
        (tmp_path / f"cache/datasets/coco/.{name}.done").touch()
    set_free(monkeypatch, 54)
    with pytest.raises(CaptioningError):
        doctor.check_disk(*params, images, each)
    (tmp_path / "artifacts/regions").mkdir(parents=True)
    (tmp_path / "artifacts/regions/00000.arrow").write_bytes(bytes(1000))
    set_free(monkeypatch, 0)
    assert "0.0 GB free" in doctor.check_disk(*params, 10, 100)  # the features are there already


@pytest.mark.slow
def test_the_command_lists_each_part_and_names_a_cut_lock_file(tmp_path, capsys):
    with pytest.raises(SystemExit, match="is not a workspace"):
        cli.main(["doctor"])
    init(tmp_path / "work", "demo")
    (tmp_path / "work/dvc.lock").write_text("schema: '2.0'\nstages:\n  settings:\n    cm")
    with pytest.raises(SystemExit, match=r"fix these before a run: dvc$"):
        cli.main(["doctor", "work"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "ok parser spacy, en_core_web_md" in lines
    assert any(line.startswith("FAULT dvc dvc.lock is damaged or cut short") for line in lines)
