"""Carries the finished stages of an earlier release's workspace over to today's dvc.yaml.

The artifacts stay where they are, and `dvc commit` records that today's stages made them. A stage is
carried over only if DVC held it up to date, and if this release would compute the same result:

- Releases c5c99d6 and f7b05ce gave a workspace its own copy of the library, with version 1 of every
  recipe. The stage must have run that code unedited, and its recipes must still be at version 1.
- Release a87ee03 wrote settings files as today's does. The stage's file must come out the same.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import file_digest, write_json, write_text
from captioning.base.plugins import importing_from
from captioning.base.textfiles import read_json, read_text, read_yaml
from captioning.batches.training_images import write_training_images
from captioning.benchmark.split import Split
from captioning.experiment.plan import Plan, Stage
from captioning.store.layout import (
    ARTIFACTS,
    BASE,
    JOIN,
    LOCK,
    PARAMS,
    PARSES,
    PLAN,
    SETTINGS,
    settings_file,
)
from captioning.training.config import FOLLOW_DATA, TrainConfig
from captioning.workspace.params_file import edit_params, write_params
from captioning.workspace.planning import refresh_plan
from captioning.workspace.recipes import Recipes
from captioning.workspace.release import Digests
from captioning.workspace.stage_kinds import definitions, inputs, outputs
from captioning.workspace.stage_list import FORMAT
from captioning.workspace.stage_settings import write_settings

# The stages that the earlier pipeline had finished. The file exists only during an update.
FINISHED = ARTIFACTS / "finished-before-update.json"
SAVED_PARAMS = ARTIFACTS / "params-before-flow.json"  # its flows wrote into params.yaml
RETIRED_KINDS = {"watch", "features", "variants", "outside"}  # of stage, in the first two releases


def _dvc(*arguments: str) -> str:
    # -P, or Python would import from the workspace
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    require(not done.returncode, f"`dvc {arguments[0]}` failed: {done.stderr.strip()}")
    return done.stdout


def _pairs(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _pairs(inner)


def _ran_as_released(entry: dict[str, Any], released: Digests) -> bool:
    """Whether the stage's old settings files show version 1 of each recipe, and unedited files."""
    paths = (Path(dependency["path"]) for dependency in entry.get("deps", ()))
    for name, value in _pairs([read_json(path) for path in paths if SETTINGS in path.parents]):
        if name in ("stages.decode", "stages.variants", "stages.features"):
            continue  # no version of their own
        if re.fullmatch(r"(stages|models)\.\w+", name) and value != 1:
            return False
        if isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value):
            now = released.get(name) or (Path(name).is_file() and file_digest(Path(name))[:16])
            if now != value[:16]:
                return False
    return True


def is_needed() -> bool:
    return not PLAN.exists() or read_json(PLAN).get("plan_format") != FORMAT


def note_finished(released: Digests) -> None:
    """Record which stages DVC holds up to date. Call this before dvc.yaml is replaced."""
    if FINISHED.exists() or not LOCK.exists():
        return
    require(
        SETTINGS.is_dir() or not _dvc("remote", "list").strip(),
        f"the results in {LOCK} are not here: run `dvc pull` first, or delete {LOCK} to start afresh",
    )
    changed, entries = json.loads(_dvc("status", "--json")), read_yaml(LOCK)["stages"]
    if PLAN.exists():
        files = {name: settings_file(name) for name in entries.keys() - changed.keys()}
        write_json(
            FINISHED, {"settings": {n: read_json(f) for n, f in files.items() if f.exists()}}
        )
        return
    finished: list[str] = []
    edited: list[str] = []
    if "settings" in entries and "changed outs" not in str(changed.get("settings")):
        for name in entries.keys() - changed.keys() - {"settings"}:
            # The lock may list stages that dvc.yaml no longer has, and their files may be gone.
            if all(Path(each["path"]).exists() for each in entries[name].get("deps", ())):
                (finished if _ran_as_released(entries[name], released) else edited).append(name)
    params = entries.get("settings", {}).get("params", {}).get(str(PARAMS))
    ours = RETIRED_KINDS | definitions().keys()
    theirs = {name: entry for name, entry in entries.items() if name.split("@")[0] not in ours}
    write_json(
        FINISHED, {"params": params, "finished": finished, "edited": edited, "theirs": theirs}
    )


def _earlier_name(stage: Stage) -> str:
    if "features" in stage.arguments:
        return stage.kind if stage.key == BASE else "features"
    if JOIN in stage.key:
        return f"variants@{stage.key.partition(JOIN)[0]}"
    return stage.name


def _add_parse_digests(plan: Plan) -> None:
    """Give each training.parquet its digest now, or `vocabulary` would add it and retrain every model."""
    for stage in plan.of_kind("vocabulary"):
        assert stage.files
        known = [path for path in (stage.files.training, stage.files.split) if path.exists()]
        if known and PARSES.exists():
            with suppress(CaptioningError):  # a87ee03 left placeholders for dropped stages
                write_training_images(Split.read(known[0]), PARSES, stage.files.training)


def _has_files(stage: Stage) -> bool:
    return all(map(Path.exists, [*outputs(stage), *filter(None, inputs(stage).values())]))


def _commit_unchanged(earlier_settings: dict[str, Any]) -> list[str]:
    """For a workspace of a87ee03. `update` itself says which recipes have changed."""
    refresh_plan()
    write_settings(plan := Plan(read_yaml(PARAMS)))
    _add_parse_digests(plan)
    kept = [
        name
        for name, stage in plan.stages.items()
        if earlier_settings.get(name) == read_json(settings_file(name)) and _has_files(stage)
    ]
    if kept:
        _dvc("commit", "--force", *kept)
    return []


def _commit_finished(record: dict[str, Any]) -> list[str]:
    """For a workspace of the first two releases. Says which stages will run again, and why."""
    write_params(LOCK, {"schema": "2.0", "stages": record["theirs"]})
    shutil.rmtree(SETTINGS, ignore_errors=True)
    if not record["finished"]:
        return []
    for key in FOLLOW_DATA:  # which then meant the class's default where it was left out
        record["params"]["train"].setdefault(key, getattr(TrainConfig, key))
    plan, recipes = Plan(record["params"]), Recipes()
    refresh_plan(record["params"])
    write_settings(plan)
    _add_parse_digests(plan)
    kept, edited, revised = [], [], []
    for name, stage in plan.stages.items():
        versions = [recipes.declared.get(recipe) for recipe in recipes.used_by(stage)]
        if all(each and each.version == 1 for each in versions) and _has_files(stage):
            kept += [name] if _earlier_name(stage) in record["finished"] else []
            edited += [name] if _earlier_name(stage) in record["edited"] else []
        elif any(each and each.version > 1 for each in versions):
            revised += [name] if _earlier_name(stage) in record["finished"] else []
    if kept:
        _dvc("commit", "--force", *kept)
    reasons = {"ran with edited code or files": edited, "are changed by this release": revised}
    return [f"These {why}, and will run again: {some(own)}." for why, own in reasons.items() if own]


def _carry_params_over() -> None:
    if SAVED_PARAMS.exists():  # a flow was killed, and left its own settings in the file
        saved = read_json(SAVED_PARAMS)
        unchanged = PARAMS.read_bytes().decode() in saved.values()
        write_text(
            PARAMS if unchanged else PARAMS.with_suffix(".before-flow.yaml"), saved["before"]
        )
        SAVED_PARAMS.unlink()
    if re.search(r": \*\w+", read_text(PARAMS)):
        edit_params(PARAMS, {})  # which writes each alias out


def _spell_out_limits(record: dict[str, Any]) -> None:
    """A limit that params.yaml left out used to mean the papers' number, and now follows the data.

    Writing the number in keeps the trained models. `lift_old_limits` lifts it if it cuts captions.
    """
    used = [
        settings.get("train", {}) for settings in record.get("settings", {}).values() if settings
    ]
    train = read_yaml(PARAMS).get("train") or {}
    left_out = [key for key in FOLLOW_DATA if key not in train]
    if keys := [key for key in left_out if all(each.get(key, 0) is not None for each in used)]:
        edit_params(PARAMS, {f"train.{key}": getattr(TrainConfig, key) for key in keys})


def carry_over() -> list[str]:
    """Call this after dvc.yaml is replaced. Returns notes on the stages that will run again."""
    _carry_params_over()
    if not FINISHED.exists():
        return []
    record = read_json(FINISHED)
    try:
        _spell_out_limits(record)
        with importing_from(Path()):
            if "settings" in record:
                notes = _commit_unchanged(record["settings"])
            else:
                notes = _commit_finished(record)
    except CaptioningError as error:
        raise CaptioningError(
            f"the finished stages were not carried over: {error}\nMend that and update again. To "
            f"give them up instead, delete {FINISHED} first"
        ) from None
    FINISHED.unlink()
    return notes
