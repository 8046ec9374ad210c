"""Carries over the finished stages of a workspace that has its own copy of the library.

Releases c5c99d6 and f7b05ce made those, with version 1 of every recipe. Their artifacts stay where
they are, and DVC is told that today's stages made them. A stage is carried over if DVC held it up
to date, it ran the release's own code, and its recipe is still at version 1.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import file_digest, write_json, write_text
from captioning.base.plugins import importing_from
from captioning.base.textfiles import read_json, read_text, read_yaml
from captioning.benchmark.split import Split
from captioning.experiment.plan import Plan, Stage
from captioning.store.layout import ARTIFACTS, BASE, JOIN, LOCK, PARAMS, SETTINGS, outputs
from captioning.training.config import FOLLOW_DATA, TrainConfig
from captioning.workspace.params_file import edit_params, write_params
from captioning.workspace.planning import refresh_plan
from captioning.workspace.recipes import Recipes
from captioning.workspace.release import Digests
from captioning.workspace.stage_list import LOOPS

# What the earlier pipeline had finished, from before it is replaced until that is carried over.
FINISHED = ARTIFACTS / "finished-before-update.json"
SAVED_PARAMS = ARTIFACTS / "params-before-flow.json"  # its flows wrote into params.yaml
EARLIER_STAGES = {*LOOPS, "watch", "settings", "prepare", "parse", "features", "variants"}
EARLIER_STAGES |= {"outside", "report"}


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
    """By its fingerprints, which have recipes' versions, and the digests of files by their paths."""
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


def note_finished(released: Digests) -> None:
    """Call this while the workspace still has the earlier dvc.yaml."""
    if FINISHED.exists() or not LOCK.exists():
        return
    require(
        SETTINGS.is_dir() or not _dvc("remote", "list").strip(),
        f"the results in {LOCK} are not here: run `dvc pull` first, or delete {LOCK} to start afresh",
    )
    changed, entries = json.loads(_dvc("status", "--json")), read_yaml(LOCK)["stages"]
    finished: list[str] = []
    edited: list[str] = []
    if "settings" in entries and "changed outs" not in str(changed.get("settings")):
        for name in entries.keys() - changed.keys() - {"settings"}:
            # The lock may list stages that dvc.yaml no longer has, and their files may be gone.
            if all(Path(each["path"]).exists() for each in entries[name].get("deps", ())):
                (finished if _ran_as_released(entries[name], released) else edited).append(name)
    params = entries.get("settings", {}).get("params", {}).get(str(PARAMS))
    theirs = {n: entry for n, entry in entries.items() if n.split("@")[0] not in EARLIER_STAGES}
    write_json(
        FINISHED, {"params": params, "finished": finished, "edited": edited, "theirs": theirs}
    )


def _earlier_name(stage: Stage) -> str:
    if "features" in stage.arguments:
        return stage.kind if stage.key == BASE else "features"
    if JOIN in stage.key:
        return f"variants@{stage.key.partition(JOIN)[0]}"
    return stage.name


def _commit_finished(record: dict[str, Any]) -> list[str]:
    """Under the parameters that they ran with. Says which will run again, and why."""
    from captioning.workspace.stage_settings import write_settings  # with torch

    for key in FOLLOW_DATA:  # which then meant the class's default where it was left out
        record["params"]["train"].setdefault(key, getattr(TrainConfig, key))
    plan, recipes = Plan(record["params"]), Recipes()
    refresh_plan(record["params"])
    write_settings(plan)
    kept, edited, revised = [], [], []
    for name, stage in plan.stages.items():
        if stage.kind == "vocabulary" and stage.files and stage.files.split.exists():
            Split.read(stage.files.split).without_test().write(stage.files.training)
        versions = [recipes.declared.get(recipe) for recipe in recipes.used_by(stage)]
        files = [*outputs(name), *filter(None, stage.inputs.values())]
        if all(each and each.version == 1 for each in versions) and all(map(Path.exists, files)):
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


def carry_over() -> list[str]:
    """Call this once the workspace has today's dvc.yaml. Says what will run again, and why."""
    _carry_params_over()
    if not FINISHED.exists():
        return []
    record = read_json(FINISHED)
    write_params(LOCK, {"schema": "2.0", "stages": record["theirs"]})
    shutil.rmtree(SETTINGS, ignore_errors=True)
    try:
        with importing_from(Path()):
            notes = _commit_finished(record) if record["finished"] else []
    except CaptioningError as error:
        raise CaptioningError(
            f"the finished stages were not carried over: {error}\nMend that and update again. To "
            f"give them up instead, delete {FINISHED} first"
        ) from None
    FINISHED.unlink()
    return notes
