"""The subcommands, one module for each family. Imports are deferred, so `--help` is quick."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from captioning.datasets.rows import ReadOptions

# Adds a subcommand from its name, its function and its help text.
type AddCommand = Callable[[str, Callable[[Namespace], None], str], ArgumentParser]


def hide_hub_bars() -> None:
    """Stop the Hub's library from printing a progress bar for each file that it loads."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def given_options(args: Namespace, keys: Iterable[str]) -> dict[str, Any]:
    """Return those of the options that the user gave."""
    return {key: value for key in keys if (value := getattr(args, key)) is not None}


def add_reading(command: ArgumentParser, with_results: bool = False) -> None:
    """Add the options of every command that reads captions."""
    add = command.add_argument_group("reading caption files").add_argument
    each = ". May be repeated: each file uses the first key that it has"
    for flag, text in (
        ("--image-key", "the column, or dotted path such as data.image, that names the image"),
        ("--caption-key", "the column, or dotted path such as regions[].phrase, of the captions"),
    ):
        action = "append" if with_results else "store"
        add(flag, action=action, metavar="KEY", help=text + each if with_results else text)
    add(
        "--text-files",
        choices=("lines", "whole"),
        help="whether a picture's text file has one caption on each line, or is a single caption",
    )
    add("--raw", action="store_true", help="keep reasoning, echoed prompts, markers and Markdown")
    if with_results:
        add("--questions", metavar="FILE", help="the file that gives each question_id's image")
        add(
            "--trust-ids",
            action="store_true",
            help="skip the check that captions fit their own images better than other images",
        )
        add(
            "--keep-cut",
            action="store_true",
            help="score captions that hit the token limit (default: score them as empty)",
        )


def read_options(args: Namespace) -> "ReadOptions":
    from captioning.datasets.rows import ReadOptions

    return ReadOptions(args.image_key, args.caption_key, args.raw, args.text_files)
