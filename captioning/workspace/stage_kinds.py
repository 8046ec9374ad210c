"""Reads the definitions in dvc.yaml, and works out the values that they ask of plan.json."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.parts import OPTIONS
from captioning.base.plugins import is_plugin
from captioning.base.textfiles import read_yaml
from captioning.experiment.plan import HELPERS, Stage
from captioning.store.layout import DETECTOR, JOIN, features_folder, settings_file
from captioning.workspace.release import TEMPLATE

INPUT = re.compile(r"\$\{item\.(\w+)}")
KEY = re.compile(r"\$\{item\.key\.([\w/]+)}")

type LoopValues = dict[str, Any]  # a stage's entry in plan.json, which dvc.yaml calls `item`


@cache
def definitions() -> dict[str, Any]:
    """Each kind of stage, as this release's dvc.yaml defines it."""
    return dict(read_yaml(TEMPLATE / "dvc.yaml")["stages"])


def loops() -> list[str]:
    """The kinds whose stages plan.json lists. Every other kind has exactly one stage."""
    return [kind for kind, definition in definitions().items() if "foreach" in definition]


def _listed(kind: str, *fields: str) -> Iterator[str]:
    definition = definitions()[kind].get("do", definitions()[kind])
    for field in fields:
        for entry in definition.get(field, ()):
            yield entry if isinstance(entry, str) else next(iter(entry))  # a path with options


def _input_path(stage: Stage, name: str) -> Path:
    if name == "detector":
        return DETECTOR
    assert stage.files
    if name == "prototypes":
        return stage.files.prototypes(stage.arguments["model"])
    if name == "self_critical":
        return stage.files.checkpoint(stage.arguments["model"], self_critical=True).parent
    return stage.files.folder / name if name in HELPERS else Path(getattr(stage.files, name))


def inputs(stage: Stage) -> dict[str, Path | None]:
    """The dependencies whose paths come from plan.json. None marks one that the stage does not read."""
    found = filter(None, map(INPUT.fullmatch, _listed(stage.kind, "deps")))
    names = (match[1] for match in found if match[1] != "folder")
    return {name: None if name in stage.unused else _input_path(stage, name) for name in names}


def _paths(stage: Stage) -> LoopValues:
    paths = {name: path or settings_file(stage.name) for name, path in inputs(stage).items()}
    if "features" in stage.arguments:
        paths["folder"] = features_folder(stage.key)
    elif stage.files:
        paths["folder"] = stage.files.folder
    return stage.arguments | {name: path.as_posix() for name, path in paths.items()}


def _existing_key(pattern: str, stage: Stage, params: Mapping[str, Any]) -> str | None:
    """The dotted key that `pattern` means for this stage, if the stage reads it and `params` has it."""
    if not stage.unused.isdisjoint(parts := pattern.split("/")):
        return None
    split, _, rest = stage.key.partition("-")[0].partition(JOIN)
    names = {
        "SPLIT": split,
        "VARIANT": stage.arguments.get("features", rest.partition(JOIN)[0]),
        "MODEL": stage.arguments.get("model", ""),
        "SYSTEM": stage.arguments.get("system", ""),
    }
    if "BACKEND" in parts:
        backend = stage.settings[parts[0]]["backend"]
        names["BACKEND"] = OPTIONS if is_plugin(backend) else backend
    parts, section = [names.get(part, part) for part in parts], params
    for part in parts:
        if not isinstance(section, Mapping) or part not in section:
            return None
        section = section[part]
    return ".".join(parts)


def loop_values(stage: Stage, params: Mapping[str, Any]) -> LoopValues:
    """`params` is params.yaml without a flow's overrides, since DVC looks the keys up in that file."""
    listed = list(_listed(stage.kind, "params"))
    patterns = (match[1] for match in map(KEY.fullmatch, listed) if match)
    keys = {pattern: _existing_key(pattern, stage, params) for pattern in patterns}
    tracked = [*(key for key in listed if not KEY.fullmatch(key)), *filter(None, keys.values())]
    repeated = tracked[0] if tracked else "profile"  # a stage that only an override adds has no key
    return _paths(stage) | {"key": {pattern: key or repeated for pattern, key in keys.items()}}


def listed_outputs(name: str, values: LoopValues) -> list[Path]:
    """The outputs of the stage that has this name, and this entry in plan.json."""
    kind, _, key = name.partition("@")
    paths = (path.replace("${key}", key) for path in _listed(kind, "outs", "plots", "metrics"))
    return [Path(INPUT.sub(lambda match: str(values[match[1]]), path)) for path in paths]


def outputs(stage: Stage) -> list[Path]:
    profile = stage.settings["params"]["profile"] if stage.kind == "report" else ""
    paths = listed_outputs(stage.name, _paths(stage))
    return [Path(str(path).replace("${profile}", profile)) for path in paths]
