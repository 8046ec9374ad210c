"""The files that a release gives a workspace, and the workspace's record of that release."""

import shutil
from pathlib import Path
from typing import Any

from captioning import __version__
from captioning.base.errors import require
from captioning.base.files import atomic, file_digest, write_json
from captioning.base.textfiles import read_json
from captioning.store.layout import LIBRARY_LINK, RELEASE, UPDATING

LIBRARY = Path(__file__).parents[1]
RECIPES = Path(__file__).with_name("recipes.json")
# A wheel carries the workspace files in `template`; a checkout has them at its top.
TEMPLATE = LIBRARY / "template" if (LIBRARY / "template").is_dir() else LIBRARY.parent
# The user's to edit: `update` adds one only where it is missing.
SETTINGS = ("prefect.yaml", "prefect.toml")
FOLDERS = ("stages", "flows")

type Digests = dict[str, str]  # by path in the workspace


def short_digest(path: Path) -> str:
    return file_digest(path)[:16]


def code_files() -> dict[str, Path]:
    """Map the workspace path of each script, and of dvc.yaml, to this release's copy."""
    scripts = (path for folder in FOLDERS for path in sorted((TEMPLATE / folder).glob("*.py")))
    return {
        path.relative_to(TEMPLATE).as_posix(): path for path in (*scripts, TEMPLATE / "dvc.yaml")
    }


def install(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)


def _installed() -> dict[str, Any]:
    return {
        "version": __version__,
        "recipes": {name: recipe["version"] for name, recipe in read_json(RECIPES).items()},
        "files": {name: short_digest(path) for name, path in code_files().items()},
    }


def write_record(folder: Path) -> None:
    write_json(folder / RELEASE, _installed())


def is_source(folder: Path) -> bool:
    """Whether the folder is a checkout of this project. A checkout never needs updated code."""
    return (folder / "hatch_build.py").exists() and (folder / "pyproject.toml").exists()


def check_release() -> None:
    require(not UPDATING.exists(), "an update was interrupted: run `captioning update .` again")
    require(
        is_source(Path()) or (RELEASE.exists() and read_json(RELEASE) == _installed()),
        f"this workspace was made with another release of captioning than the one at {LIBRARY}. "
        "Run `captioning update .`, which keeps every result that this release does not change, "
        "or install that release again",
    )


def link_library(folder: Path) -> None:
    """Link the installed library into the workspace, so that DVC can watch it.

    Git tracks the link, or DVC would find a dependency missing in every clone.
    """
    link = folder / LIBRARY_LINK
    if not is_source(folder):
        link.with_name(".gitignore").unlink(missing_ok=True)  # by which a87ee03 ignored the link
        if link.resolve() != LIBRARY.resolve():
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(LIBRARY.resolve())
