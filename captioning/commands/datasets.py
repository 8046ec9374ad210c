"""The commands `inspect`, `pairs` and `split`, which work on a data set before training."""

import json
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from captioning.base.errors import require
from captioning.commands import AddCommand, add_reading, read_options


def _inspect(args: Namespace) -> None:
    from captioning.reporting.overview import inspect_file, show_inspection

    found = inspect_file(args.file, read_options(args))
    print(json.dumps(found) if args.json else show_inspection(found))


def _pairs(args: Namespace) -> None:
    from captioning.benchmark.proposals import GroupRequirements
    from captioning.experiment.given_data import is_workspace
    from captioning.reporting.overview import propose_pairs, show_pairs
    from captioning.workspace.pairs import HeldOut, apply_proposal

    wanted = GroupRequirements(args.groups, args.size, args.min_test, args.min_apart)
    folder = args.data if is_workspace(args.data) else Path() if args.apply else None
    require(
        not folder or is_workspace(folder),
        "--apply writes into a workspace: give one as DATA, or run this in one",
    )
    held = HeldOut.of(folder, args.concepts)
    found = propose_pairs(
        args.data,
        held.concepts,
        wanted,
        read_options(args),
        held.validation,
        held.seed,
        args.images,
    )
    print(json.dumps(found) if args.json else show_pairs(found, held.concepts, held.settings))
    if args.apply and folder:
        names = ", ".join(apply_proposal(folder, found, held))
        print(
            f"Wrote {names} into {folder / 'params.yaml'}, in place of any held-out pairs. Next:\n"
            f"  captioning run {shlex.quote(str(folder))}",
            file=sys.stderr,
        )


def _split(args: Namespace) -> None:
    from captioning.exported.held_out import show_split, write_split

    found = write_split(
        args.data, args.out, args.pairs, args.group, args.concepts, read_options(args), args.images
    )
    print(json.dumps(found) if args.json else show_split(found, args.out))


def register(command: AddCommand) -> None:
    inspect = command("inspect", _inspect, "count a caption file's images, captions and words")
    inspect.add_argument(
        "file",
        type=Path,
        metavar="DATA",
        help="a caption file (JSON, JSON Lines, CSV, TSV, xlsx, Parquet, Arrow, tar) or a data folder",
    )
    pairs = command("pairs", _pairs, "propose groups of pairs to hold out")
    add = pairs.add_argument
    for flag, default, text in (
        ("--groups", 1, "groups to propose"),
        ("--size", 6, "pairs in a group"),
        ("--min-test", 20, "test images that a pair needs"),
        ("--min-apart", 50, "training images that each concept must keep"),
    ):
        add(flag, type=int, default=default, metavar="N", help=f"{text} (default: {default})")
    add(
        "--apply",
        action="store_true",
        help="write the proposal into the workspace: DATA if it is one, or else this folder",
    )
    split = command("split", _split, "write training, validation and test sets that hold out pairs")
    held_out = split.add_mutually_exclusive_group(required=True)
    held_out.add_argument(
        "--pairs", help="the pairs or relations to hold out: black_cat,cat_on_bed"
    )
    held_out.add_argument("--group", metavar="1..4", help="a group of the benchmark's pairs")
    split.add_argument(
        "--out", type=Path, default=Path("split"), metavar="DIR", help="(default: split)"
    )
    for add in (pairs.add_argument, split.add_argument):
        add("data", type=Path, metavar="DATA", help="a caption file, a data folder or a workspace")
        add("--images", type=Path, metavar="DIR", help="the pictures, if they are elsewhere")
        add(
            "--concepts", type=Path, metavar="FILE", help="synonym sets in place of the benchmark's"
        )
    for each in (inspect, pairs, split):
        add_reading(each)
        each.add_argument("--json", action="store_true", help="print one JSON object")
