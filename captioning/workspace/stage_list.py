"""`plan.json`: for each loop in dvc.yaml, its stages, and the inputs that differ between them."""

import re
from pathlib import Path
from typing import Any

from captioning.base.files import digest, write_json
from captioning.base.textfiles import read_json
from captioning.datasets.location import PrepareConfig
from captioning.experiment.plan import HELPERS, Plan, Stage
from captioning.experiment.user_files import outermost, plugin_package
from captioning.store.digests import has_linked_folder
from captioning.store.layout import LIBRARY_LINK, PLAN, features_folder, settings_file
from captioning.workspace.release import LIBRARY, is_source

WATCHING = ("inputs", "links")
LOOPS = (
    *(*WATCHING, "detector", "regions", "embed", "splits", "nouns", "sample", "vocabulary"),
    *(*HELPERS, "prototypes", "train", "self_critical", "decode", "external", "evaluate"),
)

type Item = dict[str, str]
type StageList = dict[str, Item]  # by the stage's name


def item_of(stage: Stage) -> Item:
    """DVC has no optional dependency, so an unused one names the stage's settings again."""
    inputs = {name: path or settings_file(stage.name) for name, path in stage.inputs.items()}
    if "features" in stage.arguments:
        inputs["folder"] = features_folder(stage.key)
    elif stage.files:
        inputs["folder"] = stage.files.folder
    return stage.arguments | {name: path.as_posix() for name, path in inputs.items()}


def _key(path: Path) -> str:
    text = path.as_posix()
    plain = re.sub(r"[^A-Za-z0-9_.]+", "_", path.name)
    return plain if plain == text else f"{plain}_{digest(text)[:6]}"


def watched(plan: Plan) -> StageList:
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


def list_stages(plan: Plan) -> StageList:
    looped = (stage for stage in plan.stages.values() if stage.kind in LOOPS)
    return watched(plan) | {stage.name: item_of(stage) for stage in looped}


def read_stage_list() -> StageList:
    loops = read_json(PLAN)["plan"] if PLAN.exists() else {}
    return {f"{kind}@{key}": item for kind, items in loops.items() for key, item in items.items()}


def write_stage_list(stages: StageList) -> None:
    loops: dict[str, Any] = {kind: {} for kind in LOOPS}
    for name, item in stages.items():
        kind, _, key = name.partition("@")
        loops[kind][key] = item
    if not PLAN.exists() or read_json(PLAN) != {"plan": loops}:
        write_json(PLAN, {"plan": loops})


def watch_new_files(plan: Plan) -> None:
    """A plug-in may read other files, or a folder gain a link, with no change to params.yaml."""
    listed = read_stage_list()
    others = {name: item for name, item in listed.items() if not name.startswith(WATCHING)}
    write_stage_list(watched(plan) | others)
