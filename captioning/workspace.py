"""Making a workspace: a git and DVC repository with its own copy of the pipeline.

The copy includes this library. So DVC can track the exact code of each stage, a clone reproduces
anywhere, and installing a new release changes no result until `update` is run.
"""

import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from captioning.ablations import add_ablations
from captioning.errors import require
from captioning.fitting import Fitted, fit_profile

LIBRARY = Path(__file__).parent
# A wheel carries the workspace files in `template`; a checkout has them at its top.
TEMPLATE = LIBRARY / "template" if (LIBRARY / "template").is_dir() else LIBRARY.parent
SCAFFOLD = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", "data/.gitignore")
CODE = {"captioning": LIBRARY} | {name: TEMPLATE / name for name in ("stages", "flows", "dvc.yaml")}
# The user's to edit: `update` adds one only where it is missing.
SETTINGS = ("prefect.yaml", "prefect.toml")


def _git(folder: Path, *arguments: str, check: bool = True) -> str:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True)
    require(not check or done.returncode == 0, f"git failed in {folder}: {done.stderr.strip()}")
    return done.stdout.strip()


def _commit(folder: Path, message: str, *paths: str) -> None:
    """`dvc exp` needs a commit, even from a user who has never told git their name."""
    identity = []
    for key, otherwise in (("user.name", "captioning"), ("user.email", "captioning@localhost")):
        identity += ["-c", f"{key}={_git(folder, 'config', key, check=False) or otherwise}"]
    _git(folder, "add", "--", *paths)
    if _git(folder, "status", "--porcelain", "--", *paths):
        _git(folder, *identity, "commit", "--quiet", "--message", message, "--", *paths)


def _copy_code(folder: Path) -> None:
    for name, source in CODE.items():
        if source.is_dir():
            shutil.rmtree(folder / name, ignore_errors=True)
            shutil.copytree(
                source, folder / name, ignore=shutil.ignore_patterns("__pycache__", "template")
            )
        else:
            shutil.copyfile(source, folder / name)


def init(
    folder: Path,
    profile: str,
    data: Path | None = None,
    images: Path | None = None,
    features: Path | None = None,
    ablations: bool = False,
) -> list[str]:
    """Make the workspace, and say what was chosen to suit the data."""
    require(shutil.which("git"), "a workspace is a git repository, and git is not installed")
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} exists and is not an empty folder",
    )
    require(
        not folder.resolve().is_relative_to(LIBRARY.resolve()), f"{folder} is inside the library"
    )
    yaml = YAML()
    yaml.width = 100
    params = yaml.load(LIBRARY / "profiles" / f"{profile}.yaml")
    fitted = Fitted()
    require(data is not None or images is None, "--images needs --data, the captions")
    if data is not None or features is not None:
        require(profile != "demo", "the demo generates its own data: leave out --data, --features")
        fitted = fit_profile(params, folder, data, images, features)
    if ablations:
        require(
            any(split["kind"] == "common" for split in params["splits"].values()),
            "--ablations needs the profile's own data set, with its held-out pairs",
        )
        require(
            features is None, "--ablations compares retrievers on pictures: leave out --features"
        )
        add_ablations(params)
    for name in (*SCAFFOLD, *SETTINGS):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / name, folder / name)
    _copy_code(folder)
    for link, target in fitted.links.items():
        (folder / link).symlink_to(target)
    yaml.dump(params, folder / "params.yaml")
    _git(folder, "init", "--quiet")
    _commit(folder, f"Make a {profile} workspace", ".")
    return fitted.notes


def update(folder: Path) -> None:
    require(
        all((folder / name).exists() for name in ("stages", "dvc.yaml", "params.yaml", ".git")),
        f"{folder} is not a workspace: make one with `captioning init`",
    )
    require(
        (folder / "captioning").resolve() != LIBRARY.resolve()
        and not (folder / "pyproject.toml").exists(),
        f"{folder} is a source of this program, not a copy to update",
    )
    changed = _git(folder, "status", "--porcelain", "--", *CODE)
    require(
        not changed,
        f"commit or undo your changes to the code first, so that none is lost:\n{changed}",
    )
    _copy_code(folder)
    added = [name for name in SETTINGS if not (folder / name).exists()]
    for name in added:
        shutil.copyfile(TEMPLATE / name, folder / name)
    _commit(folder, "Update the pipeline's code", *CODE, *added)
