"""Carries over the finished stages in a `dvc.lock` of the first release, c5c99d6.

Its fingerprints listed every source file's digest. Where those are the release's own, the stage
ran version 1 of its recipe, and its entry gets the fingerprint that says so. All else in the entry
stays, so a stage that was stale still is.
"""

import hashlib
import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from captioning.base.errors import CaptioningError, some
from captioning.base.files import atomic, json_text
from captioning.base.textfiles import read_yaml
from captioning.store.layout import SETTINGS
from captioning.workspace.release import first_release

RUN_AGAIN = ("settings", "decode", "evaluate", "report")  # these have no version
# A model's files are its own and those that it builds on, so the most derived comes first.
MODELS = ("analogy_transformer", "analogy", "transformer", "butr", "modules", "updown", "prior")
SHORT = 100  # bytes: more than a recipe's version takes, and less than a list of files


class _Edited(Exception):
    pass


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


@cache
def _dvc_cache(folder: Path) -> Path:
    command = [sys.executable, "-P", "-m", "dvc", "cache", "dir"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return folder / (done.stdout.strip() or ".dvc/cache")


def _recorded(folder: Path, dependency: dict[str, Any]) -> bytes:
    """The file as it was when the stage ran."""
    path, md5 = folder / str(dependency["path"]), str(dependency["md5"])
    if path.is_file() and _md5(data := path.read_bytes()) == md5:
        return data
    return (_dvc_cache(folder.absolute()) / "files/md5" / md5[:2] / md5[2:]).read_bytes()


def _version_1(files: dict[str, str], recipe: str) -> dict[str, int]:
    released = first_release()
    if any(released.get(name) != digest[:16] for name, digest in files.items()):
        raise _Edited
    return {recipe: 1}


def _translated(stage: str, old: Any) -> Any:
    """None where there is nothing to do: an idle cell, or a fingerprint of today's kind."""
    code = old.get("code", old) if old else {}
    if f"stages/{stage}.py" not in code:
        return None
    marks = _version_1(code, f"stages.{stage}")
    if "code" not in old:
        return marks
    new = old | {"code": marks}
    if "model" in old:
        name = next((n for n in MODELS if f"captioning/models/{n}.py" in old["model"]), None)
        new["model"] = _version_1(old["model"], f"models.{name}")
    return new


def _depend_on_regions(embed: dict[str, Any], regions: dict[str, Any]) -> None:
    """Only a dual encoder's vectors come from the regions, and an entry that lacks them had none."""
    paths = [dependency["path"] for dependency in embed["deps"]]
    embed["deps"] += [dict(out) for out in regions.get("outs", ()) if out["path"] not in paths]


def migrate_lock(folder: Path) -> list[str]:
    """Says which stages could not be carried over."""
    path = folder / "dvc.lock"
    if not path.exists():
        return []
    try:
        lock = read_yaml(path)
        entries = lock["stages"].items()
        before, edited, missing = json.dumps(lock, default=str), [], []
        for name, entry in entries:
            stage = name.partition("@")[0]
            if isinstance(entry["cmd"], str):
                entry["cmd"] = entry["cmd"].replace("stages.planned ", "stages.unless_idle ")
            if name == "embed":
                _depend_on_regions(entry, lock["stages"].get("regions", {}))
            for dependency in entry.get("deps", ()) if stage not in RUN_AGAIN else ():
                file = Path(dependency["path"])
                if not any(file.is_relative_to(SETTINGS / kind) for kind in ("code", "runs")):
                    continue
                try:
                    if new := _translated(stage, json.loads(_recorded(folder, dependency))):
                        data = json_text(new).encode()
                        dependency.update(md5=_md5(data), size=len(data))
                except _Edited:
                    edited.append(name)
                except FileNotFoundError:
                    # One that is translated already exists nowhere until `settings` has run.
                    missing += [name] * (file.parent.name == "code" and dependency["size"] > SHORT)
    except (CaptioningError, KeyError, TypeError, AttributeError):
        raise CaptioningError(
            f"{path} is damaged or cut short: restore it with git, or delete it, and update again"
        ) from None
    if json.dumps(lock, default=str) != before:
        yaml = YAML()
        yaml.default_flow_style = False
        with atomic(path) as scratch:
            yaml.dump(lock, scratch)
    notes = [
        edited and f"These ran with edited code, and will run again: {some(edited)}.",
        missing
        and f"The finished stages will run again, since {SETTINGS} is not here. If a remote has it, "
        "run `dvc pull` and update again, before `dvc repro`.",
    ]
    return [note for note in notes if note]
