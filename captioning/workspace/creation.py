"""Making a workspace: a git and DVC repository with its own pipeline, on the installed library."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.new_folders import require_empty, undone_on_fault
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.experiment.ablations import add_ablations
from captioning.store.layout import PARAMS
from captioning.vision.imported.config import Channels
from captioning.workspace.git import commit, git
from captioning.workspace.lists import take_lists
from captioning.workspace.params_file import set_keys, write_params
from captioning.workspace.planning import refresh_plan
from captioning.workspace.profiles import load_profile
from captioning.workspace.release import LIBRARY, SETTINGS, TEMPLATE, code_files, write_record
from captioning.workspace.tailoring import Fitted, GivenFeatures, Params, fit_profile, fit_runs

SCAFFOLD = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", "data/.gitignore")


def init(
    folder: Path,
    profile: str,
    data: Path | None = None,
    images: Path | None = None,
    features: Path | None = None,
    ablations: bool = False,
    lists: Path | None = None,
    reading: ReadOptions = AS_USUAL,
    changes: Mapping[str, Any] | None = None,
    choose_runs: Callable[[Params, Fitted], list[str]] = fit_runs,
    channels: Channels | None = None,
    feature_index: Path | None = None,
) -> list[str]:
    """Make the workspace, and say what was chosen to suit the data.

    `choose_runs` sets the splits and systems once the data is read, and says what it chose.
    `changes` are set last, by dotted key.
    """
    require(shutil.which("git"), "a workspace is a git repository, and git is not installed")
    require_empty(folder)
    require(
        not folder.resolve().is_relative_to(LIBRARY.resolve()), f"{folder} is inside the library"
    )
    params = load_profile(profile)
    require(data is not None or images is None, "--images needs --data, the captions")
    require(data is not None or reading == AS_USUAL, "options for reading captions need --data")
    require(
        features is not None or not (channels or feature_index),
        "--channels and --feature-index need --features",
    )
    if data is not None or features is not None:
        require(profile != "demo", "the demo generates its own data: leave out --data, --features")
        require(
            features is None or not ablations,
            "--ablations compares retrievers on pictures: leave out --features",
        )
    with undone_on_fault(folder):
        given = GivenFeatures(features, channels, feature_index) if features else None
        fitted = fit_profile(params, folder, data, images, given, reading)
        require(
            fitted.is_profiles_own or "_" not in profile,
            f"the profile {profile} is for the whole of Flickr8k: for other data, give --profile "
            "flickr8k, and copy in the models that you want",
        )
        notes = [*fitted.notes, *choose_runs(params, fitted)]
        if ablations:
            require(
                any(split["kind"] == "common" for split in params["splits"].values()),
                "--ablations needs the profile's own data set, with its held-out pairs",
            )
            add_ablations(params)
        copied = take_lists(params, lists) if lists else {}
        set_keys(params, changes or {})
        files = {name: TEMPLATE / name for name in (*SCAFFOLD, *SETTINGS)} | code_files()
        for name, source in (files | copied).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        write_record(folder)
        for link, target in fitted.links.items():
            (folder / link).symlink_to(target)
        write_params(folder / PARAMS, params)
        with chdir(folder):
            refresh_plan()
    git(folder, "init", "--quiet")
    commit(folder, f"Make a {profile} workspace", ".")
    return notes
