"""Making and updating a workspace."""

import shlex
from argparse import Namespace
from pathlib import Path

from captioning.commands import AddCommand


def _init(args: Namespace) -> None:
    from captioning.workspace import init

    init(args.folder, args.profile, args.data)
    print(f"Made the workspace. Next:\n  cd {shlex.quote(str(args.folder))} && dvc repro")


def _update(args: Namespace) -> None:
    from captioning.workspace import update

    update(args.folder)
    print("The workspace has this release's code. `dvc status` shows what would run again.")


def register(command: AddCommand) -> None:
    init = command("init", _init, "make a workspace, in which `dvc repro` runs the pipeline")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--profile", required=True, choices=("demo", "flickr8k", "coco"))
    init.add_argument(
        "--data", type=Path, metavar="PATH", help="the data set's folder (default: download)"
    )
    update = command("update", _update, "give a workspace this release's code; its settings stay")
    update.add_argument("folder", type=Path, metavar="DIR")
