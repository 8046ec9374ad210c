"""The plan has a stage for each piece of work, and DVC reads the same stages from it."""

import json
from pathlib import Path

import pytest
from conftest import ROOT
from workspaces import wide

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.models.registry import ARCHITECTURES, READS_PROTOTYPES, architecture
from captioning.store.layout import PARAMS, PLAN
from captioning.workspace.creation import init
from captioning.workspace.profiles import load_profile
from captioning.workspace.stage_kinds import inputs, loop_values, outputs
from captioning.workspace.stage_list import list_stages, read_stage_list


def plan_of(profile):
    return Plan(read_yaml(ROOT / f"captioning/profiles/{profile}.yaml"))


def test_each_seed_and_variant_has_its_own_training_and_nothing_is_idle():
    plan = Plan(wide())
    rows = (row for split in plan.params["splits"] for row in plan.rows(split).values())
    needed = {f"train@{each.name}-{row.model}" for row in rows for each in row.conditions}
    assert {stage.name for stage in plan.of_kind("train")} == needed
    assert {"train@common+closed+1-updown", "regions@closed", "sample@common+half"} < {*plan.stages}
    idle = {"detector@base", "embed@closed", "nouns@standard", "vse@standard", "planner@rare"}
    assert not (idle | {"prototypes@common-updown", "train@rare-modules"}) & {*plan.stages}


def test_each_group_trains_with_its_own_seed():
    seeds = {}
    for stage in plan_of("flickr8k").of_kind("train"):
        seeds.setdefault(stage.key.split("-")[0].split("+")[0], set()).add(stage.settings["seed"])
    assert [seeds[f"common_{group}"] for group in "1234"] == [{0, 1}, {10, 11}, {20, 21}, {30, 31}]


@pytest.mark.slow
def test_dvc_has_the_plans_stages_and_each_input_is_some_stages_output(tmp_path, monkeypatch):
    from dvc.repo import Repo

    init(tmp_path, "flickr8k", changes=wide())
    monkeypatch.chdir(tmp_path)
    plan = Plan(wide())
    with Repo() as repo:
        found = {stage.addressing: stage for stage in repo.index.stages}
    assert {n for n in found if not n.startswith("inputs")} == {"plan", "settings", *plan.stages}
    written = {name: [Path(out.def_path) for out in s.outs] for name, s in found.items()}
    assert all(set(written[name]) == set(outputs(stage)) for name, stage in plan.stages.items())
    made, read = {path for paths in written.values() for path in paths}, set()
    for name, stage in plan.stages.items():
        paths = {Path(dependency.def_path) for dependency in found[name].deps} - {PARAMS}
        (tracked,) = found[name].params
        assert tracked.read_params().keys() == set(tracked.params), name  # each key exists
        assert set(filter(None, inputs(stage).values())) <= paths, name
        read |= paths
    for path in read:
        assert any(path.is_relative_to(out) or out.is_relative_to(path) for out in made), path
    for name in plan.stages.keys() - {"report"}:  # and some stage reads each one's output
        out = written[name][0]
        assert any(path.is_relative_to(out) or out.is_relative_to(path) for path in read), name


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("train@common+closed+1-updown", "models.updown.architecture precision"),
        (
            "train@common-composer_learned",
            "models.composer_learned.architecture models.composer_learned.train precision",
        ),
        (
            "train@standard+fp32-updown",
            "models.updown.architecture precision variants.fp32.precision",
        ),
        ("regions@closed", "regions.grid regions.geometry variants.closed.regions precision"),
        ("sample@common+half", "variants.half.share"),
        ("decode@standard-modules", "models.modules.systems precision"),
    ],
)
def test_a_stage_tracks_the_keys_of_its_own_model_and_variant(name, keys):
    plan = Plan(wide())
    tracked = set(loop_values(plan.stages[name], plan.params)["key"].values())
    assert tracked - {"network", "decode", "regions.backend"} == set(keys.split())


def test_the_checkout_lists_the_stages_of_its_own_parameters(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert read_json(PLAN)["plan"]["inputs"]["library"] == {"path": "captioning"}
    assert read_stage_list() == list_stages(Plan(read_yaml(Path("params.yaml"))))


def test_the_registries_say_what_the_classes_do():
    assert {n for n in ARCHITECTURES if architecture(n).needs_prototypes} == {*READS_PROTOTYPES}


def test_a_split_may_have_seeds_of_its_own_but_groups_need_the_same():
    params = load_profile("flickr8k")
    params["splits"]["standard"]["seeds"] = [5, 6]
    seeds = {
        split: [each.matrix.seed for each in Plan(params).rows(split)["updown"].conditions]
        for split in ("standard", "common_2")
    }
    assert seeds == {"standard": [0, 5, 6], "common_2": [10, 11]}
    params["splits"]["common_2"]["seeds"] = [5]
    with pytest.raises(CaptioningError, match=r"common_1 and common_2 .* need the same seeds"):
        check_params(json.loads(json.dumps(params)))
