"""Scoring results files."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import Any

from captioning.commands import AddCommand

SCORING = (
    *("pairs", "group", "metrics", "top", "matching", "concepts"),
    *("parser", "parser_model", "corenlp", "images", "encoder", "instances"),
)


def _prepare(args: Namespace) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # one for each file that is loaded
    if "torch" not in sys.modules and not args.parser_model:
        # spaCy imports torch wherever it finds it, which costs seconds and hundreds of megabytes.
        # Its default model has no use for it, and this module is where it looks.
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import_module("thinc.compat")
        finally:
            del sys.modules["torch"]


def _options(args: Namespace) -> Any:
    return {name: getattr(args, name) for name in SCORING}


def _score(args: Namespace) -> None:
    _prepare(args)
    from captioning.evaluation.api import score_sources
    from captioning.reporting.console import show_scores

    (scores,) = score_sources({args.results: args.results}, args.references, **_options(args))
    print(json.dumps(scores.to_dict()) if args.json else show_scores(scores).rstrip())


def _compare(args: Namespace) -> None:
    _prepare(args)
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
        metavar="FILE",
        help="a caption file: COCO or Karpathy JSON, or any other that `inspect` reads. "
        "All metrics but clipscore need it",
    )
    held_out = command.add_mutually_exclusive_group()
    held_out.add_argument("--pairs", help="held-out pairs, as in black_cat,eat_man")
    held_out.add_argument("--group", metavar="1..4", help="a group of the benchmark's pairs")
    add(
        "--metrics",
        help="from bleu,meteor,rouge,cider,spice,graph,recall,diversity,clipscore,chair, or all "
        "(default: all that apply, but spice and graph)",
    )
    add("--top", type=int, default=5, metavar="K", help="for recall and diversity (default: 5)")
    add(
        "--matching",
        choices=("benchmark", "prose"),
        default="benchmark",
        help="when a caption says a pair: by the benchmark's rule (the default), or as prose, "
        "with several sentences, pronouns and denials",
    )
    add("--concepts", metavar="FILE", help="synonym sets to use in place of the benchmark's")
    add("--parser", choices=("spacy", "stanza"), default="spacy", help="(default: spacy)")
    add("--parser-model", metavar="NAME", help="the parser's model, by name or folder")
    add("--corenlp", metavar="DIR", help="CoreNLP 3.6.0, for spice (default: fetched by Maven)")
    add("--images", metavar="DIR", help="the pictures, for clipscore")
    add(
        "--encoder",
        metavar="NAME",
        help="a dual encoder's Hub name or folder, for clipscore (default: the paper's CLIP ViT-B/32)",
    )
    add(
        "--instances",
        action="append",
        metavar="FILE",
        help="COCO's instance file, for chair; may be repeated (default: the one beside the references)",
    )
    add("--json", action="store_true", help="print one JSON object")


def register(command: AddCommand) -> None:
    score = command("score", _score, "score a results file")
    score.add_argument(
        "results", metavar="RESULTS", help="COCO results, with `caption` or `captions`"
    )
    _add_scoring(score)
    compare = command("compare", _compare, "paired differences between two results files")
    compare.add_argument("a", metavar="A")
    compare.add_argument("b", metavar="B")
    _add_scoring(compare)
