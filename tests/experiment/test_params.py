import json
import subprocess
from functools import reduce

import pytest
from conftest import ROOT

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_yaml
from captioning.commands.workspaces import QUESTIONS
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.workspace.profiles import load_profile

PROFILES = ROOT / "captioning/profiles"


@pytest.mark.parametrize(
    "profile", ["demo", "coco", "flickr8k", *(f"flickr8k_{q}" for q in QUESTIONS)]
)
def test_each_profile_is_valid(profile):
    params = json.loads(json.dumps(load_profile(profile)))
    assert check_params(params).profile == profile
    assert Plan(params).of_kind("train")


def test_a_fresh_clone_has_the_demos_values():
    committed = subprocess.run(
        ["git", "-C", ROOT, "show", ":params.yaml"], capture_output=True, text=True
    )
    text = (
        committed.stdout or (ROOT / "params.yaml").read_text()
    )  # an experiment may have edited the file
    assert text == (PROFILES / "demo.yaml").read_text()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("train.epoch", 3, "train.epoch is not a setting; did you mean epochs?"),
        ("trian", {}, "trian is not a setting; did you mean train?"),
        ("train.epochs", "3", 'train.epochs is "3": input should be a valid integer'),
        ("train.epochs", 2.5, "train.epochs is 2.5"),
        ("train.epochs", True, "train.epochs is true"),
        ("train.epochs", 0, "train: epochs must be at least 1, not 0"),
        ("train.learning_rate", float("nan"), "train: learning_rate must be above 0"),
        (
            "regions.backend",
            "yolo",
            "regions: backend is yolo; the choices are detectron2, grid, hub_boxes, imported",
        ),
        ("regions.grid.cell", 3, "regions.grid.cell is not a setting; did you mean cells?"),
        (
            "models.analogy.systems.analogy.bean",
            3,
            "models.analogy.systems.analogy.bean is not a setting",
        ),
        (
            "models.analogy.options.gradients",
            True,
            "models.analogy.options.gradients is not a setting",
        ),
        ("models.updown.options", {"k": 1}, "models.updown.options.k is not a setting"),
        ("models.updown.architecture", "lstm", "models.updown.architecture is lstm"),
        ("models.updown.systems.analogy", {}, "two models have a system called analogy"),
        ("models.analogy.systems.analogy.rerank", "embed", "embed.backend must be open_clip"),
        ("prototypes.retriever", "grid", "regions.backend must be too"),
        ("splits.common.pairs", ["blak_cat"], "splits.common: 'blak' is not a concept"),
        ("splits.common.pairs", [], "splits.common: pairs must be given"),
        ("models.butr.train", {"epoch": 3}, "models.butr.train.epoch is not a setting"),
        (
            "models.updown.systems.updown.splits",
            ["comon"],
            "splits has comon, which is no split; did you",
        ),
        ("models.updown.systems.updown.rerank", "own", "updown does not rank captions"),
        ("models.updown.systems.updown.prototypes", {"count": 1}, "updown reads none"),
        ("models.analogy.systems.analogy.prototypes", {"count": 0}, "count must be at least 1"),
        ("models.modules.options.attributes", ["taste"], "models.modules.options.attributes.0"),
        ("precision", "fp16", 'precision is "fp16"'),
        ("train.graphs", True, "set models.composer_learned.train.graphs to auto"),
        ("models.modules.train", {"graphs": True}, "set models.modules.train.graphs to auto"),
        ("models.updown.systems.updown.rerank", "vsee", "rerank is vsee; did you mean vse?"),
        ("models.updown.systems.updown.search", "composer", "plan must be given"),
        ("prepare.dataset", "mine", "dataset is mine; the choices are"),
        ("splits.a;b", {"kind": "standard"}, "'a;b' cannot be a name"),
    ],
)
def test_a_wrong_parameter_is_named(key, value, message):
    values = read_yaml(PROFILES / "demo.yaml")
    values["models"]["butr"] = {"architecture": "butr", "systems": {"butr": {}}}
    *parents, last = key.split(".")
    reduce(dict.get, parents, values)[last] = value
    with pytest.raises(CaptioningError) as raised:
        check_params(values)
    assert message in str(raised.value)
