"""Time every stage script on a made-up data set of any size, with tiny pictures and networks."""

import json
import random
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

from captioning.base.errors import require
from captioning.base.textfiles import read_json, read_yaml
from captioning.datasets.scenes import noun_phrase, random_scene
from captioning.experiment.plan import Plan, Stage
from captioning.store.layout import PARAMS, TIMES
from captioning.workspace.creation import init
from captioning.workspace.planning import refresh_plan

SPLIT, MODEL = "common", "analogy"


def write_data(folder: Path, count: int) -> None:
    """Write a data set in COCO's layout and proportions, with one short caption an image."""
    rng, images = random.Random(0), []
    folder.mkdir(parents=True)
    for index in range(count):
        Image.frombytes("RGB", (4, 4), rng.randbytes(48)).save(folder / f"{index}.png")
        text = " near ".join(
            noun_phrase(group, rng, 0.8, 0.3) for group in random_scene(rng).groups
        )
        pool, part = ("train2014", "train") if index % 3 else ("val2014", "restval")
        entry = {"cocoid": index, "filename": f"{index}.png", "filepath": pool, "split": part}
        images.append({**entry, "sentences": [{"raw": text}]})
    (folder / "dataset_coco.json").write_text(json.dumps({"images": images}))


def write_backbone(folder: Path) -> None:
    import transformers

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 2}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes, image_size=4)).save_pretrained(
        folder
    )
    transformers.ViTImageProcessor().save_pretrained(folder)


def make_workspace(folder: Path, count: int) -> Path:
    work, backbone = folder / "work", {"backbone": str(folder / "backbone"), "image_size": 4}
    write_data(folder / "data", count)
    write_backbone(folder / "backbone")
    init(work, "coco", folder / "data")
    systems = {MODEL: {"beam": 5}, "composer_first": {"beam": 5, "edit": {}}}
    params = read_yaml(work / PARAMS) | {
        "regions": {"backend": "grid", "grid": {**backbone, "cells": 2}, "batch_size": 256},
        "embed": {"backend": "hub", "hub": backbone, "batch_size": 256},
        "parse": {"backend": "spacy"},
        "splits": {SPLIT: {"kind": "common", "pairs": ["black_cat", "red_bus"]}},
        "vse": {"size": 32, "embedding": 16, "epochs": 1},
        "entities": {"epochs": 1, "batch_size": 256},
        "network": {"embedding": 16, "hidden": 16, "attention": 8},
        "prototypes": {"retriever": "vse", "duplicate_similarity": 1},
        "models": {MODEL: {"architecture": MODEL, "systems": systems}},
        "variants": {},
        "evidence": {"epochs": 1, "batch_size": 256},
        "train": {"epochs": 1, "images_per_batch": 200, "learning_rate": 0.01},
        "evaluate": {},
    }
    YAML().dump(params, work / PARAMS)
    return work


def stage_seconds(folder: Path, count: int) -> dict[str, float]:
    """The seconds that each kind of stage takes, in the pipeline's order."""
    work, seconds = make_workspace(folder, count), {}
    with chdir(work):
        refresh_plan()
    for stage in (Stage("settings"), *Plan(read_yaml(work / PARAMS)).stages.values()):
        command = [sys.executable, "-m", f"stages.{stage.kind}", *stage.arguments.values()]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True)
        require(done.returncode == 0, f"{stage.name} failed:\n{done.stderr[-2000:]}")
        seconds[stage.kind] = read_json(work / TIMES / f"{stage.name}.json")["seconds"]
    return seconds
