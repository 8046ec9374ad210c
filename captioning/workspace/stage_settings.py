"""Each stage's settings file: its resolved settings, and the versions of its code and user files.

dvc.yaml ties a stage to its keys of params.yaml. The stage also depends on this file, which covers
what those keys cannot: an edit to code or to a user's file, and a flow's overrides.
"""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.files import digest, json_text, write_text
from captioning.base.settings import without_defaults
from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.plan import Plan, Stage
from captioning.experiment.rows import describe_rows
from captioning.models.registry import architecture
from captioning.store.digests import path_digest
from captioning.store.layout import PARAMS, SETTINGS_SOURCES, settings_file
from captioning.workspace.planning import make_plan
from captioning.workspace.recipes import Recipes
from captioning.workspace.release import LIBRARY
from captioning.workspace.stage_kinds import inputs
from captioning.workspace.stage_list import require_current_list

# A flow with overrides or a selection of rows sets this variable to a JSON file of its parameters.
FLOW_PARAMS = "CAPTIONING_FLOW_PARAMS"
# These keys change no result, so they are left out of the settings files.
UNTRACKED_KEYS = {
    "params": ("device", "checkpoint_seconds"),  # the whole of params.yaml, as the report has it
    "regions": ("batch_size", "shard_size"),
    "embed": ("batch_size",),
    "train": ("checkpoint_seconds",),
}


def current_params() -> Any:
    return read_json(Path(file)) if (file := os.environ.get(FLOW_PARAMS)) else read_yaml(PARAMS)


def _write(path: Path, values: object) -> None:
    if not path.exists() or path.read_text("utf-8") != json_text(values):
        write_text(path, json_text(values))


def _without_defaults(stage: Stage) -> dict[str, Any]:
    """Leave out default values, so that a key that a release adds is no change."""
    from captioning.experiment.params import SECTIONS  # imports torch, which some stages do without

    kinds = dict(SECTIONS)
    if "options" in stage.settings:
        kinds["options"] = architecture(stage.settings["architecture"]).Options
    return {
        name: without_defaults(kinds[name], values, name) if name in kinds else values
        for name, values in json.loads(json.dumps(stage.settings, default=str)).items()
    }


def _remove_untracked(settings: dict[str, Any]) -> None:
    for section in UNTRACKED_KEYS.keys() & settings.keys():
        for key in UNTRACKED_KEYS[section]:
            settings[section].pop(key, None)
    # Like `device`, `graphs: auto` leaves the choice to the machine, so it counts the same as false.
    if settings.get("train", {}).get("graphs") is False:
        del settings["train"]["graphs"]


def _sources(plan: Plan) -> dict[str, str]:
    """Digests that show cheaply whether the settings files are still current."""
    params = digest(json.dumps(plan.params, default=str))
    return {
        "params": params,
        "library": path_digest(LIBRARY),
        "stages": path_digest(Path("stages")),
    }


def write_settings(plan: Plan) -> None:
    """The files of stages that the plan has dropped stay, as their outputs do."""
    recipes, digest_of, sources = Recipes(), cache(path_digest), _sources(plan)
    SETTINGS_SOURCES.unlink(missing_ok=True)  # in case this is interrupted
    for name, stage in plan.stages.items():
        settings = _without_defaults(stage)
        _remove_untracked(settings)
        if stage.kind == "evaluate":
            settings["rows"] = describe_rows(plan.params, stage.key, plan.rows(stage.key))
        if stage.kind == "report":
            _remove_untracked(settings["params"])
        # DVC does not notice that a stage has lost a dependency.
        settings["inputs"] = sorted(path.as_posix() for path in inputs(stage).values() if path)
        settings["code"] = recipes.marks(stage)
        settings["files"] = {path.as_posix(): digest_of(path) for path in stage.user_paths}
        _write(settings_file(name), settings)
    _write(SETTINGS_SOURCES, sources)


def _is_current(plan: Plan, stage: Stage) -> bool:
    if not (SETTINGS_SOURCES.exists() and settings_file(stage.name).exists()):
        return False
    files = {path.as_posix(): path_digest(path) for path in stage.user_paths}
    written = read_json(SETTINGS_SOURCES), read_json(settings_file(stage.name))["files"]
    return written == (_sources(plan), files)


def plan_for_stage(name: str) -> Plan:
    """The current plan, with this stage's settings file brought up to date.

    `dvc repro --single-item` skips the `settings` stage, so a stage cannot rely on that one.
    """
    plan = make_plan(current_params())
    require_current_list(plan)
    require(name in plan.stages, f"{PARAMS} does not call for the stage {name}")
    if not _is_current(plan, plan.stages[name]):
        from captioning.experiment.params import check_params

        check_params(plan.params)
        write_settings(plan)
    return plan


def read_settings(plan: Plan, name: str) -> dict[str, Any]:
    """The stage's settings file, with the keys that change no result put back."""
    settings: dict[str, Any] = read_json(settings_file(name))
    if "train" in settings and "checkpoint_seconds" in plan.params:
        settings["train"]["checkpoint_seconds"] = plan.params["checkpoint_seconds"]
    for section in UNTRACKED_KEYS.keys() & settings.keys():
        given = plan.stages[name].settings[section]
        settings[section] |= {key: given[key] for key in UNTRACKED_KEYS[section] if key in given}
    if plan.stages[name].settings.get("train", {}).get("graphs") is False:
        settings["train"]["graphs"] = False
    settings.setdefault("prepare", plan.params["prepare"])  # which says where the pictures are
    return settings
