"""Scoring results files."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from captioning.commands import AddCommand

SCORING = (
    "pairs",
    "group",
    "metrics",
    "top",
    "matching",
    "concepts",
    "parser",
    "parser_model",
    "corenlp",
)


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
        help="a caption file: COCO or Karpathy JSON, or any other that `inspect` reads",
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
