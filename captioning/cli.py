"""The `captioning` command. Each subcommand imports what it needs as it runs."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from captioning.exits import plain_errors

SCORING = ("pairs", "group", "metrics", "top", "concepts", "parser", "parser_model", "corenlp")


def _init(args: Namespace) -> None:
    from captioning.workspace import init

    init(args.folder, args.profile, args.data)
    print(f"Made the workspace. Next:\n  cd {shlex.quote(str(args.folder))} && dvc repro")


def _update(args: Namespace) -> None:
    from captioning.workspace import update

    update(args.folder)
    print("The workspace has this release's code. `dvc status` shows what would run again.")


def _options(args: Namespace) -> Any:
    return {name: getattr(args, name) for name in SCORING}


def _score(args: Namespace) -> None:
    from captioning.evaluation.api import score_sources
    from captioning.reporting.console import show_scores

    (scores,) = score_sources({args.results: args.results}, args.references, **_options(args))
    print(json.dumps(scores.to_dict()) if args.json else show_scores(scores).rstrip())


def _compare(args: Namespace) -> None:
    from captioning.evaluation.api import compare, compare_sources
    from captioning.reporting.console import show_comparison

    files = args.a, args.b, args.references
    if args.json:
        print(json.dumps(compare(*files, **_options(args))))
    else:
        print(show_comparison(*compare_sources(*files, **_options(args))).rstrip())


def _add_scoring(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--references",
        required=True,
        metavar="FILE",
        help="COCO or Karpathy JSON, or Flickr8k's token file",
    )
    held_out = command.add_mutually_exclusive_group()
    held_out.add_argument("--pairs", help="held-out pairs, as in black_cat,eat_man")
    held_out.add_argument("--group", metavar="1..4", help="a group of the benchmark's pairs")
    add(
        "--metrics",
        help="from bleu,meteor,rouge,cider,spice,graph,recall,diversity, or all "
        "(default: all that apply, but spice and graph)",
    )
    add("--top", type=int, default=5, metavar="K", help="for recall and diversity (default: 5)")
    add("--concepts", metavar="FILE", help="synonym sets to use in place of the benchmark's")
    add("--parser", choices=("spacy", "stanza"), default="spacy", help="(default: spacy)")
    add("--parser-model", metavar="NAME", help="the parser's model, by name or folder")
    add("--corenlp", metavar="DIR", help="CoreNLP 3.6.0, for spice (default: fetched by Maven)")
    add("--json", action="store_true", help="print one JSON object")


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "captioning", description="Can an image captioner say combinations that it never saw?"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, text: str) -> ArgumentParser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    init = command("init", _init, "make a workspace, in which `dvc repro` runs the pipeline")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--profile", required=True, choices=("demo", "flickr8k", "coco"))
    init.add_argument(
        "--data", type=Path, metavar="PATH", help="the data set's folder (default: download)"
    )
    update = command("update", _update, "give a workspace this release's code; its settings stay")
    update.add_argument("folder", type=Path, metavar="DIR")
    score = command("score", _score, "score a results file")
    score.add_argument(
        "results", metavar="RESULTS", help="COCO results, with `caption` or `captions`"
    )
    _add_scoring(score)
    compare = command("compare", _compare, "paired differences between two results files")
    compare.add_argument("a", metavar="A")
    compare.add_argument("b", metavar="B")
    _add_scoring(compare)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    with plain_errors():
        args.run(args)
