"""Tiny workspaces: their data and settings, and what DVC did in them."""

import json
import re
import shutil
from pathlib import Path

from ruamel.yaml import YAML

from captioning.base.textfiles import read_yaml
from captioning.datasets.location import ScenesConfig
from captioning.datasets.scenes import generate
from captioning.workspace.params_file import set_keys
from captioning.workspace.profiles import PROFILES

FIRST_TINY = {  # the keys that the first release has
    "vse": {"size": 16, "embedding": 8, "epochs": 2},
    "entities": {"min_images": 2, "epochs": 2, "top": 4, "learning_rate": 0.1},
    "network": {"embedding": 16, "hidden": 24, "attention": 8, "dropout": 0, "normalize": True},
    "train": {"epochs": 3, "learning_rate": 0.02, "images_per_batch": 4, "validation_images": 2},
    "self_critical": {"epochs": 1},
    "planner.min_count": 2,
    "prototypes.duplicate_similarity": 1,
    "decode.max_words": 8,
    "evaluate.metrics": ["cider"],
}
TINY = FIRST_TINY | {
    "seeds": [],
    "variants": {},
    "outside": {},
    "embed.backend": "none",
    "evidence": {"min_count": 2, "epochs": 2},
    "prototypes.retriever": "grid",
}


def wide():
    return read_yaml(PROFILES / "flickr8k.yaml") | read_yaml(Path(__file__).with_name("wide.yaml"))


def write_own(folder, count):
    examples = generate(ScenesConfig(count, 1), folder).examples
    shutil.rmtree(folder / "boxes")
    rows = [json.dumps({"file_name": e.file, "text": e.captions}) for e in examples]
    (folder / "metadata.jsonl").write_text("\n".join(rows))
    return folder / "metadata.jsonl"


def ran(output):
    return re.findall(r"Running stage '(.+)':", output)


def edit(folder, changes):
    params = read_yaml(folder / "params.yaml")
    set_keys(params, changes)
    YAML().dump(params, folder / "params.yaml")
