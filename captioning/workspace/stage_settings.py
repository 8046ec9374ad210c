"""A file for each stage with all that it is told: its settings, and what stands for its code.

A stage depends on its file and reads no other settings, so it cannot miss a change to them.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.files import json_text, write_text
from captioning.base.settings import without_defaults
from captioning.experiment.params import SECTIONS
from captioning.experiment.plan import Plan, Stage
from captioning.experiment.rows import describe_rows
from captioning.models.registry import architecture
from captioning.store.digests import path_digest
from captioning.store.layout import UNTRACKED, settings_file
from captioning.workspace.recipes import Recipes
from captioning.workspace.stage_list import LOOPS, item_of

# These change no result, so they are kept apart, and a change to one reruns nothing.
UNTRACKED_KEYS = {
    "regions": ("batch_size", "shard_size"),
    "embed": ("batch_size",),
    "train": ("checkpoint_seconds",),
}


def _write(path: Path, values: object) -> None:
    if not path.exists() or path.read_text("utf-8") != json_text(values):
        write_text(path, json_text(values))


def _typed(stage: Stage) -> dict[str, Any]:
    """Without default values, so that a key that a release adds, or a user spells out, is no change."""
    kinds = dict(SECTIONS)
    if "options" in stage.settings:
        kinds["options"] = architecture(stage.settings["architecture"]).Options
    return {
        name: without_defaults(kinds[name], values, name) if name in kinds else values
        for name, values in json.loads(json.dumps(stage.settings, default=str)).items()
    }


def _take_untracked(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        section: {key: settings[section].pop(key) for key in keys if key in settings[section]}
        for section, keys in UNTRACKED_KEYS.items()
        if section in settings
    }


def write_settings(plan: Plan) -> None:
    """The files of stages that the plan has dropped stay, as their outputs do."""
    recipes, digest_of, untracked = Recipes(), cache(path_digest), {}
    for name, stage in plan.stages.items():
        settings = _typed(stage)
        untracked[name] = {
            "settings": _take_untracked(settings),
            "files": stage.files and [stage.files.name, stage.files.own],
            "item": item_of(stage) if stage.kind in LOOPS else None,
        }
        if stage.kind == "evaluate":
            settings["rows"] = describe_rows(plan.params, stage.key, plan.rows(stage.key))
        if stage.kind == "report":
            del settings["params"]["device"]
            _take_untracked(settings["params"])
        # So that a stage with other inputs is stale even to a DVC that has read an earlier plan.json.
        settings["inputs"] = sorted(path.as_posix() for path in stage.inputs.values() if path)
        settings["code"] = recipes.marks(stage)
        settings["files"] = {path.as_posix(): digest_of(path) for path in stage.user_paths}
        _write(settings_file(name), settings)
    shared = {key: plan.params[key] for key in ("device", "prepare")}
    _write(UNTRACKED, {**shared, "stages": untracked})
