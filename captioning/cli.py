"""The `captioning` command: every module under `commands` adds its own subcommands."""

from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from captioning import __version__
from captioning import commands as families
from captioning.base.exits import plain_errors
from captioning.base.extras import naming_extras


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


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    with plain_errors(), naming_extras():
        args.run(args)
