"""The commands `score` and `compare`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.commands import AddCommand, add_reading, hide_hub_bars
from captioning.evaluation.registry import NAMES
from captioning.language.backends.registry import DEFAULT_PARSER, PARSERS

SCORING = (
    *("pairs", "group", "metrics", "top", "matching", "concepts"),
    *("parser", "parser_model", "corenlp", "images", "encoder", "instances"),
    *("image_key", "caption_key", "text_files", "raw", "questions", "trust_ids", "keep_cut"),
)


def _prepare(args: Namespace) -> None:
    hide_hub_bars()
    if "torch" not in sys.modules and not args.parser_model:
        # spaCy imports torch wherever it finds it, which costs seconds and hundreds of megabytes.
        # Its default model needs no torch, so hide torch while the module that looks for it loads.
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
    print(
        json.dumps(scores.to_dict())
        if args.json
        else show_scores(scores, args.style, args.full).rstrip()
    )


def _compare(args: Namespace) -> None:
    options = _options(args)
    if args.html:
        require(  # `--html a.json b.json` must not write over results
            args.html.suffix.lower() in (".html", ".htm"),
            f"--html takes the name of an .html file to write, not {args.html}",
        )
        require(args.references, "--html shows the references: give --references FILE")
        require(
            not args.images or Path(args.images).is_dir(),
            f"--images: there is no folder {args.images}",
        )
        if not (args.metrics or args.encoder):  # the pictures are for the page, not for clipscore
            options["images"] = None
    _prepare(args)
    from captioning.evaluation.api import labelled, read_and_score
    from captioning.reporting.console import show_comparison

    scored = read_and_score(labelled(args.a, args.b), args.references, **options)
    a, b = scored.scores
    if args.json:
        print(json.dumps({"a": a.to_dict(), "b": b.to_dict(), "difference": (b - a).to_dict()}))
    else:
        print(show_comparison(a, b, b - a, args.style, args.full).rstrip())
    if args.html:
        from captioning.reporting.comparison import write_comparison

        pictures = Path(args.images) if args.images else None
        write_comparison(scored, (args.a, args.b), args.top, pictures, args.html)


def _add_scoring(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--references",
        metavar="FILE",
        help="a caption file: COCO or Karpathy JSON, or any other that `inspect` reads. "
        "All metrics but clipscore need it",
    )
    held_out = command.add_mutually_exclusive_group()
    held_out.add_argument("--pairs", help="held-out pairs or relations, as in black_cat,cat_on_bed")
    held_out.add_argument("--group", metavar="1..4", help="a group of the benchmark's pairs")
    add(
        "--metrics",
        help=f"from {','.join(NAMES)}, a plug-in as module:Class, or all "
        "(default: all that apply, but spice and graph)",
    )
    add("--top", type=int, default=5, metavar="K", help="for recall and diversity (default: 5)")
    add(
        "--matching",
        choices=("benchmark", "prose"),
        help="when a caption or a reference says a pair: as a reader would take it (prose, the "
        "default), or by the benchmark's rule (the default for its four groups)",
    )
    add("--concepts", metavar="FILE", help="synonym sets to use in place of the built-in ones")
    add("--parser", choices=list(PARSERS), default=DEFAULT_PARSER, help="(default: %(default)s)")
    add("--parser-model", metavar="NAME", help="the parser's model, by name or folder")
    add("--corenlp", metavar="DIR", help="CoreNLP 3.6.0, for spice (default: fetched by Maven)")
    add("--images", metavar="DIR", help="the pictures, for clipscore or for compare's --html")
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
    add_reading(command, with_results=True)
    add = command.add_mutually_exclusive_group().add_argument
    add(
        "--full",
        action="store_true",
        help="print every score and breakdown, not only the main ones",
    )
    add("--json", action="store_true", help="print one JSON object")
    for style, text in (("latex", "booktabs tables"), ("csv", "every figure as one CSV table")):
        add(f"--{style}", dest="style", action="store_const", const=style, help=f"print {text}")
    command.set_defaults(style="markdown")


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
    compare.add_argument(
        "--html", type=Path, metavar="OUT.html", help="also write a page to browse their captions"
    )
