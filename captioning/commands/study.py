"""Asking people which of two systems they prefer."""

import json
from argparse import Namespace
from pathlib import Path

from captioning.commands import AddCommand, add_reading


def _export(args: Namespace) -> None:
    from captioning.evaluation.files import FileOptions
    from captioning.study.export import export_study

    study = export_study(
        (args.a, args.b),
        args.workspace,
        args.split,
        args.count,
        args.seed,
        args.image_url,
        args.out,
        FileOptions.of(vars(args)),
    )
    print(
        f"{len(study.items):,} images; {study.identical:,} with identical captions were left out."
    )
    print(f"Give raters {args.out / 'page.html'}. Keep {args.out / 'key.json'} from them.")
    if args.image_url:
        print(
            f"For Mechanical Turk, put the files of {args.out / 'mturk/pictures'} at {args.image_url}."
        )
    else:
        print("With --image-url, a Mechanical Turk batch is written too.")


def _tally(args: Namespace) -> None:
    from captioning.reporting.console import show_tally
    from captioning.study.design import Study
    from captioning.study.votes import read_votes, tally

    study = Study.read(args.folder)
    found = tally(study, read_votes(study, args.votes))
    print(json.dumps(found) if args.json else show_tally(found).rstrip())


def register(command: AddCommand) -> None:
    study = command("study", _export, "ask people which of two systems' captions they prefer")
    steps = study.add_subparsers(required=True, metavar="STEP")
    export = steps.add_parser("export", help="write a blind comparison", allow_abbrev=False)
    add = export.add_argument
    for name in ("a", "b"):
        add(name, metavar=name.upper(), help="a system of the workspace, or a results file")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--workspace", type=Path, default=Path(), metavar="DIR", help="(default: this folder)")
    add("--split", help="of a named system (default: standard, or else the first)")
    add("--count", type=int, default=1250, metavar="N", help="images at most (default: 1250)")
    add("--seed", type=int, default=0, metavar="N")
    add("--image-url", metavar="URL", help="where you will host the pictures, for Mechanical Turk")
    add_reading(export, with_results=True)
    tally = steps.add_parser("tally", help="count the votes", allow_abbrev=False)
    tally.set_defaults(run=_tally)
    tally.add_argument("folder", type=Path, metavar="DIR", help="the study")
    tally.add_argument(
        "votes", type=Path, nargs="+", metavar="VOTES", help="the page's or Mechanical Turk's CSV"
    )
    tally.add_argument("--json", action="store_true", help="print one JSON object")
