"""The `captioning` command: every module under `commands` adds its own subcommands."""

import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from itertools import batched, pairwise
from pkgutil import iter_modules
from typing import Any

from captioning import __version__
from captioning import commands as families
from captioning.base.errors import CaptioningError, NeedsOptions
from captioning.base.exits import plain_errors
from captioning.base.extras import naming_extras

# Parses are many small objects that stay alive, and at Python's default of 700 the garbage collector
# goes through them again and again.
OBJECTS_PER_COLLECTION = 50_000


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "captioning", description="Can an image captioner say combinations that it never saw?"
    )
    parser.add_argument("--version", action="version", version=f"captioning {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, text: str) -> ArgumentParser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    for family in iter_modules(families.__path__):
        import_module(f"{families.__name__}.{family.name}").register(command)
    return parser


def _with_options(given: Sequence[str], flags: Sequence[str], wrong: str) -> list[str]:
    """The command again, with the options that it lacks, and without the `wrong` value."""
    spelled = (w.split("=", 1) if w.startswith("--") else [w] for w in given)
    words = [word for each in spelled for word in each]
    pairs = list(pairwise(words))
    at = next((n for n, (a, b) in enumerate(pairs) if a in flags and b == wrong), len(words))
    added = (word for pair in batched(flags, 2) if pair not in pairs for word in pair)
    return ["captioning", *words[:at], *words[at + 2 :], *added]


def main(argv: Sequence[str] | None = None) -> None:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    args = make_parser().parse_args(argv)
    with plain_errors(), naming_extras():
        try:
            args.run(args)
        except NeedsOptions as error:
            command = _with_options(
                sys.argv[1:] if argv is None else argv, error.flags, error.wrong
            )
            raise CaptioningError(error.message(command)) from None
