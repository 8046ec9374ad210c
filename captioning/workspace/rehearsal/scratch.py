"""The folder in which a workspace is rehearsed, with a cache of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from captioning.base.downloads import cache_folder
from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.textfiles import read_yaml
from captioning.store.cluster import VARIABLE
from captioning.store.layout import ARTIFACTS, PARAMS, REPORTS, WATCHED
from captioning.workspace.doctor import PASSED

COPIED = ("captioning", "stages", WATCHED.parent.name)
LEFT = (".git", ".dvc", "dvc.lock", ARTIFACTS.name, REPORTS.name, PARAMS.name)
# Work in these would go untimed, and a rehearsal's is of no use to anyone.
NOT_SHARED = ("extracted", "parses", "rehearsals")


def _anchored(value: Any) -> Any:
    """A path that leads out of the workspace must lead to the same place from the scratch folder."""
    if isinstance(value, dict):
        return {key: _anchored(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_anchored, value))
    if isinstance(value, str) and (path := value.removeprefix("local-dir:")).startswith("../"):
        return value.removesuffix(path) + str(Path(path).resolve())
    return value


def _link(source: Path, target: Path, but: tuple[str, ...]) -> None:
    target.mkdir()
    for path in source.iterdir():
        if path.name not in but:
            (target / path.name).symlink_to(path.absolute())


def rehearse(passed: dict[str, Any]) -> None:
    """With the workspace's own copy of the library. `passed` has the doctor's slow trials."""
    require(
        Path("captioning/workspace/rehearsal").is_dir(),
        "this workspace is from a release that cannot rehearse: run `captioning update .`",
    )
    cache_folder("datasets")  # so that a download is kept for the real run
    with TemporaryDirectory(dir=cache_folder("rehearsals")) as folder:
        work, cache = Path(folder, "work"), Path(folder, "cache")
        _link(Path(), work, (*COPIED, *LEFT))
        locks = (path.name for path in cache_folder().glob("*.lock"))  # filelock follows no link
        _link(cache_folder(), cache, (*NOT_SHARED, *locks))
        for name in COPIED:
            shutil.copytree(name, work / name)
        YAML().dump(_anchored(read_yaml(PARAMS)), work / PARAMS)
        write_json(work / PASSED, passed)
        variables = {key: value for key, value in os.environ.items() if key != VARIABLE} | {
            "CAPTIONING_CACHE": str(cache),
            "PYTHONDONTWRITEBYTECODE": "1",  # the user's own code is linked, not copied
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # which leaves a process fit to fork
        }
        done = subprocess.run([sys.executable, "-m", str(__package__)], cwd=work, env=variables)
    if done.returncode:
        sys.exit(1)  # it has said why
