"""The files that a release gives a workspace, and the workspace's record of them."""

import shutil
from pathlib import Path

from captioning.base.errors import require
from captioning.base.files import atomic, file_digest, write_json
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.store.layout import RELEASE, UPDATING, WATCHED
from captioning.workspace.watching import watch

LIBRARY = Path(__file__).parents[1]
# A wheel carries the workspace files in `template`; a checkout has them at its top.
TEMPLATE = LIBRARY / "template" if (LIBRARY / "template").is_dir() else LIBRARY.parent
# The user's to edit: `update` adds one only where it is missing.
SETTINGS = ("prefect.yaml", "prefect.toml")
# `stages` is first, so that a half-finished update fails at once if it is run.
FOLDERS = {"stages": TEMPLATE / "stages", "flows": TEMPLATE / "flows", "captioning": LIBRARY}

type Digests = dict[str, str]  # by path in the workspace


def short_digest(path: Path) -> str:
    return file_digest(path)[:16]


def code_files() -> dict[str, Path]:
    """By its path in a workspace, where each is now."""
    files = {
        f"{name}/{path.relative_to(folder).as_posix()}": path
        for name, folder in FOLDERS.items()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not {"__pycache__", "template"} & {*path.relative_to(folder).parts}
    }
    return files | {"dvc.yaml": TEMPLATE / "dvc.yaml"}


def install(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)


def write_record(folder: Path, earlier: Digests) -> None:
    """A file that only an `earlier` release had stays on record for as long as it is there."""
    if not (folder / WATCHED).exists():
        watch([], folder / WATCHED)
    left = {name: digest for name, digest in earlier.items() if (folder / name).exists()}
    now = {name: short_digest(path) for name, path in code_files().items()}
    write_json(folder / RELEASE, dict(sorted((left | now).items())))


def first_release() -> Digests:
    """The files of c5c99d6, which kept no record."""
    return _digests(Path(__file__).with_name("first_release.json"))


def read_record(folder: Path) -> Digests:
    return _digests(folder / RELEASE) if (folder / RELEASE).exists() else first_release()


def _digests(path: Path) -> Digests:
    return load_settings(dict[str, str], read_json(path), "", str(path))


def check_updated() -> None:
    require(not UPDATING.exists(), "an update was interrupted: run `captioning update .` again")
