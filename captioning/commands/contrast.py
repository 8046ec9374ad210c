"""The command `contrast`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captioning.base.errors import require
from captioning.commands import AddCommand, add_reading, given_options, hide_hub_bars, read_options

if TYPE_CHECKING:
    from captioning.diagnosis.sources import ContrastSet

HUB = ("prompt", "revision", "batch_size", "precision")


def _sets(args: Namespace) -> "dict[str, ContrastSet]":
    from captioning.benchmark.concepts import BUILT_IN, Concepts, Pair
    from captioning.diagnosis.sources import from_references, read_minimal_pairs
    from captioning.language.cache import CachedParser
    from captioning.language.parsers import ParseConfig

    require(args.limit is None or args.limit > 1, "--limit must be at least 2")
    reading = args.images, read_options(args), args.limit
    if args.pairs is None:
        require(not args.concepts, "--concepts needs --pairs")
        return {str(path): read_minimal_pairs(path, *reading) for path in args.files}
    require(len(args.files) == 1, "with --pairs, give one file of references")
    names = [name.strip() for name in args.pairs.split(",") if name.strip()]
    found = Concepts(args.concepts or BUILT_IN).pairs(names)
    pairs = [pair for pair in found if isinstance(pair, Pair)]
    require(0 < len(pairs) == len(found), "--pairs takes pairs of two words, as in black_cat")
    return from_references(args.files[0], *reading, pairs, CachedParser(ParseConfig()))


def _contrast(args: Namespace) -> None:
    hide_hub_bars()
    sets = _sets(args)  # first, so that a fault in the files is found before the model loads
    from captioning.base.devices import tune_process
    from captioning.diagnosis.contrast import contrast
    from captioning.exported.likelihoods import likelihood_of
    from captioning.exported.loaded import load
    from captioning.reporting.contrast import show_contrast

    tune_process()
    options: Any = given_options(args, HUB)
    system = load(args.model, args.device, trust_code=args.trust_code, **options)
    found = {
        name: contrast(own.pairs, likelihood_of(system, own.pictures)) for name, own in sets.items()
    }
    if args.json:
        print(json.dumps({name: scores.to_dict() for name, scores in found.items()}))
    else:
        print(show_contrast(found).rstrip())


def register(command: AddCommand) -> None:
    parser = command(
        "contrast", _contrast, "test whether a model prefers true captions to false ones"
    )
    add = parser.add_argument
    add(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="records of filename, caption and negative_caption, as in SugarCrepe; or, with "
        "--pairs, reference captions",
    )
    add("--model", required=True, help="the Hub name or folder of a captioner, or an export")
    add("--images", type=Path, metavar="DIR", help="the pictures (default: the file's own folder)")
    add("--pairs", help="build minimal pairs for these, as in black_cat,woman_ride")
    add("--concepts", type=Path, metavar="FILE", help="synonym sets in place of the built-in ones")
    add("--limit", type=int, metavar="N", help="use a sample of N minimal pairs for each row")
    add("--json", action="store_true", help="print one JSON object")
    add("--trust-code", action="store_true", help="let the export run the code of its plug-ins")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: auto)")
    add_reading(parser)
    add = parser.add_argument_group("for a Hub model, as in `caption`").add_argument
    add("--prompt", metavar="TEXT")
    add("--revision", metavar="REV")
    add("--batch-size", type=int, metavar="N")
    add("--precision", choices=("fp32", "bf16", "auto"))
