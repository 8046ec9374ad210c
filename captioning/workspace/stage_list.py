"""`plan.json`, which lists the stages of each loop in dvc.yaml. DVC reads it once, as it starts."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import digest, write_json, write_text
from captioning.base.textfiles import read_json, read_text, read_yaml
from captioning.datasets.location import PrepareConfig
from captioning.experiment.plan import Plan
from captioning.experiment.user_files import outermost, plugin_package
from captioning.store.digests import has_linked_folder
from captioning.store.layout import (
    IGNORED,
    INPUTS,
    LIBRARY_LINK,
    LOCK,
    PARAMS,
    PLAN,
    SCORES,
    SPLITS,
)
from captioning.workspace.release import LIBRARY, is_source
from captioning.workspace.stage_kinds import LoopValues, listed_outputs, loop_values, loops

FORMAT = 2  # release a87ee03 wrote the first format, which had no number
WATCHING = ("inputs@", "links@")  # the stages that watch a file or folder
DROPPED_HEADING = (
    "# Outputs of stages that params.yaml has dropped. `captioning update` lists them.\n"
)

type StageList = dict[str, LoopValues]  # by the stage's name


def _key(path: Path) -> str:
    text = path.as_posix()
    plain = re.sub(r"[^A-Za-z0-9_.]+", "_", path.name)
    return plain if plain == text else f"{plain}_{digest(text)[:6]}"


def watching_stages(plan: Plan) -> StageList:
    """An `inputs` stage for the library, the scripts, and each file or folder of the user's.

    DVC cannot see a change inside a linked subfolder. A folder that has such a link gets a `links`
    stage instead, which always runs.
    """
    stages = plan.stages.values()
    paths = {Path("stages"), *(path for stage in stages for path in stage.user_paths)}
    paths |= {plugin_package(name) for stage in stages for name in stage.plugins}
    library = Path(LIBRARY.name) if is_source(Path()) else LIBRARY_LINK
    found = {"library": library} | {_key(path): path for path in outermost(paths)}
    # `settings` depends on the data folder itself, so that a run can follow a move of that folder.
    data, listed = Path(plan.params["prepare"].get("path", PrepareConfig.path)), {}
    for key, path in found.items():
        if (is_linked := has_linked_folder(path)) or path != data:
            listed[f"{'links' if is_linked else 'inputs'}@{key}"] = {"path": path.as_posix()}
    return listed


def _working_stages(plan: Plan) -> StageList:
    params, kinds = read_yaml(PARAMS), loops()
    return {name: loop_values(s, params) for name, s in plan.stages.items() if s.kind in kinds}


def list_stages(plan: Plan) -> StageList:
    return watching_stages(plan) | _working_stages(plan)


def read_stage_list() -> StageList:
    kinds = read_json(PLAN)["plan"] if PLAN.exists() else {}
    return {f"{kind}@{key}": each for kind, stages in kinds.items() for key, each in stages.items()}


def write_stage_list(stages: StageList) -> None:
    kinds: dict[str, Any] = {kind: {} for kind in loops()}
    for name, values in stages.items():
        kind, _, key = name.partition("@")
        kinds[kind][key] = values
    whole = {"plan_format": FORMAT, "plan": kinds}
    if not PLAN.exists() or read_json(PLAN) != whole:
        write_json(PLAN, whole)


def _ignore_rules(stages: StageList) -> set[str]:
    paths = (path for name, values in stages.items() for path in listed_outputs(name, values))
    return {f"/{path.as_posix()}" for path in paths}


def _read_ignored() -> tuple[str, set[str]]:
    """The user's part of .dvcignore, and the rules under DROPPED_HEADING."""
    before, _, after = (read_text(IGNORED) if IGNORED.exists() else "").partition(DROPPED_HEADING)
    ours = re.match(r"(/artifacts/.*\n)*", after)
    assert ours
    return before + after[ours.end() :], set(ours[0].splitlines())


def hide_dropped_outputs(stages: StageList) -> None:
    """List in .dvcignore the outputs that dvc.lock records for stages that are no longer listed.

    Those files stay on disk, but `dvc pull` does not give them to a clone. If they counted as part
    of a folder that a stage depends on, the clone would run that stage again.
    """
    recorded = {}
    with suppress(CaptioningError, AttributeError, KeyError, TypeError):  # no lock, or a cut one
        entries = read_yaml(LOCK)["stages"].items()
        recorded = {name: [out["path"] for out in each.get("outs", ())] for name, each in entries}
    dropped = {
        f"/{path}"
        for name, paths in recorded.items()
        if name.partition("@")[0] in loops()
        for path in paths
        if any(map(Path(path).is_relative_to, (INPUTS, SPLITS, SCORES)))
    }
    users, hidden = _read_ignored()
    dropped = (dropped | hidden) - _ignore_rules(stages)
    if dropped != hidden:
        rules = DROPPED_HEADING + "".join(f"{rule}\n" for rule in sorted(dropped))
        write_text(IGNORED, users.removesuffix("\n") + "\n" + (rules if dropped else ""))


def require_current_list(plan: Plan) -> None:
    """Stop unless plan.json has the stages that `plan` calls for, with their files and keys."""
    listed, wanted = read_stage_list(), _working_stages(plan)
    watching = {name: listed.pop(name)["path"] for name in [*listed] if name.startswith(WATCHING)}
    faults = {
        "New stages": [name for name in wanted if name not in listed],
        "Dropped stages": [name for name in listed if name not in wanted],
        "Stages with other inputs or keys": [
            name for name, values in wanted.items() if listed.get(name, values) != values
        ],
        "Watched files that are gone": [
            path
            for name, path in watching.items()
            if name.startswith("inputs@") and not Path(path).exists()
        ],
        f"Outputs that {IGNORED} hides": sorted(_read_ignored()[1] & _ignore_rules(wanted)),
    }
    details = "".join(f"\n{what}: {some(names)}" for what, names in faults.items() if names)
    require(
        not details,
        f"{PLAN} is out of date. Run `captioning update .`, and then this command again.{details}",
    )


def watch_new_files(plan: Plan) -> None:
    """Add a DVC stage that tracks each user file which params.yaml has begun to name.

    This needs no `captioning update`. The new stages first run in the next `dvc repro`. The current
    run is still up to date, because the `settings` stage has just hashed those files itself.
    """
    wanted = watching_stages(plan)
    keys = {name.partition("@")[2] for name in wanted}  # an `inputs` stage may become a `links` one
    kept = {
        name: values
        for name, values in read_stage_list().items()
        if not (name.startswith(WATCHING) and name.partition("@")[2] in keys)
    }
    write_stage_list(wanted | kept)
