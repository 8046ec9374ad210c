"""Checking a workspace, and serving it with Prefect."""

import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from captioning.commands import AddCommand
from captioning.errors import require


def _enter(folder: Path) -> None:
    require(
        all((folder / name).is_file() for name in ("dvc.yaml", "params.yaml")),
        f"{folder.absolute()} is not a workspace: make one with `captioning init`",
    )
    os.chdir(folder)


def _need(*packages: str, extra: str) -> None:
    missing = [package for package in packages if find_spec(package) is None]
    require(not missing, f"this needs {', '.join(missing)}: install captioning with [{extra}]")


def _serve(args: Namespace) -> None:
    _enter(args.folder)
    _need("dvc", "prefect", extra="pipeline,prefect")
    require(
        Path("flows/serve.py").is_file(),
        "this workspace is from a release without flows: run `captioning update .`",
    )
    os.execv(sys.executable, [sys.executable, "-m", "flows.serve"])


def register(command: AddCommand) -> None:
    for added in (
        command("serve", _serve, "start a Prefect server with a workspace's deployments"),
    ):
        added.add_argument(
            "folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="(default: here)"
        )
