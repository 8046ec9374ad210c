"""`captioning init` and `captioning update`: make a workspace, and bring it up to date."""

import shlex
import textwrap
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from captioning.commands import AddCommand, add_reading, read_options

QUESTIONS = ("papers", "closed", "composers", "lm")
PROFILES = ("demo", "flickr8k", *(f"flickr8k_{name}" for name in QUESTIONS), "coco")


def _init(args: Namespace) -> None:
    from captioning.workspace.creation import init

    notes = init(
        args.folder,
        args.profile,
        args.data,
        args.images,
        args.features,
        args.ablations,
        args.lists,
        read_options(args),
        channels=args.channels,
        feature_index=args.feature_index,
    )
    for note in notes:
        print(textwrap.fill(note, 100, break_long_words=False, break_on_hyphens=False))
    if find_spec("dvc") is None:
        print('DVC is not installed: in a clone of the project, run `pip install ".[pipeline]"`.')
    print(f"Made the workspace. Next:\n  cd {shlex.quote(str(args.folder))} && dvc repro")


def _update(args: Namespace) -> None:
    from captioning.workspace.updating import update

    for note in update(args.folder):
        print(note)
    print("The workspace's code and its list of stages are up to date. Next: dvc repro")


def add_data_options(command: ArgumentParser) -> None:
    """Add the options that `init` and `run` share."""
    command.add_argument(
        "--images", type=Path, metavar="DIR", help="the pictures, if not beside the captions"
    )
    command.add_argument(
        "--features",
        type=Path,
        metavar="PATH",
        help="region features to import: a TSV or HDF5 file, or a folder of TSV, HDF5 or NumPy files",
    )
    command.add_argument(
        "--channels",
        choices=("first", "last"),
        help="the channel axis of the features' arrays (default: inferred from their shape)",
    )
    command.add_argument(
        "--feature-index",
        type=Path,
        metavar="FILE",
        help="a JSON file, such as cocotalk.json, that maps each picture to its features' id",
    )
    command.add_argument(
        "--ablations", action="store_true", help="add all the ablations of the RAC and CNM papers"
    )
    command.add_argument(
        "--lists",
        type=Path,
        metavar="DIR",
        help="for coco: a copy of Nikolaus et al.'s dataset_splits_N.json (default: download)",
    )
    add_reading(command)


def register(command: AddCommand) -> None:
    init = command("init", _init, "make a workspace, in which `dvc repro` runs the pipeline")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--profile", required=True, choices=PROFILES, metavar="NAME", help=", ".join(PROFILES)
    )
    init.add_argument(
        "--data",
        type=Path,
        metavar="PATH",
        help="a folder of pictures and captions, or a caption file (default: download)",
    )
    add_data_options(init)
    update = command(
        "update",
        _update,
        "refresh a workspace's list of stages, and upgrade it to the installed release",
    )
    update.add_argument("folder", type=Path, metavar="DIR")
