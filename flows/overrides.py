"""A run's changes to params.yaml, in the syntax of `dvc exp run -S`.

DVC demands a `+` before any key that the file leaves to its default, as its only guard against a
mistyped key. Here no `+` is needed, since the result is checked against the types of the settings.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dvc.exceptions import DvcException
from dvc.utils.hydra import apply_overrides
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf.errors import OmegaConfBaseException

from captioning.base.errors import CaptioningError, require, suggestion
from captioning.base.files import write_json
from captioning.base.plugins import importing_from
from captioning.base.textfiles import read_json
from captioning.store.layout import PARAMS
from flows.graph import find_key

# The sections whose entries the user names. No type can tell that such a name is mistyped.
_NAMED = re.compile(r"splits|outside|(models|variants)(\.[^.]+\.systems)?")
# Hydra, which parses overrides for DVC, takes other characters only between quotes.
_NEEDS_QUOTES = re.compile(r"[^\w\s./:+@%*?|$-]", re.ASCII)
_HYDRA_SYNTAX = re.compile(r"""^[\[{'"]|\\|\$\{""")  # a list, dict, quote, escape or reference


def _unknown_names(params: Any, key: str) -> Iterator[tuple[str, str]]:
    """Each section and name that `key` passes through, where the section has only other names."""
    parts = key.split(".")
    for index in range(1, len(parts) - 1):
        section = ".".join(parts[:index])
        entries = find_key(params, section) if _NAMED.fullmatch(section) else None
        if entries and parts[index] not in entries:
            yield section, parts[index]


def _for_hydra(params: Any, overrides: Sequence[str]) -> Iterator[str]:
    added: set[str] = set()
    for override in overrides:
        if override.startswith("~"):  # deletes a key
            yield override
            continue
        key, equals, value = (part.strip() for part in override.lstrip("+").partition("="))
        require(key and equals, f"the override {override!r} is not of the form KEY=VALUE")
        for section, name in _unknown_names(params, key):
            entry = f"{section}.{name}"
            require(
                override.startswith("+") or entry in added,
                f"the override {override!r} names {entry}, which {PARAMS} lacks (to add an entry, "
                f"write {entry}={{...}}){suggestion(name, find_key(params, section))}",
            )
            added.add(entry)
        added.add(key)
        if _NEEDS_QUOTES.search(value) and not _HYDRA_SYNTAX.search(value):
            value = QuotedString(value, Quote.single).with_quotes()
        yield f"++{key}={value}"  # sets the key, whether or not the file has it


def apply(params: Any, overrides: Sequence[str]) -> Any:
    """By way of JSON, in which no two keys share a value, as they can through a YAML anchor."""
    with TemporaryDirectory() as folder:
        write_json(draft := Path(folder, "params.json"), params)
        try:
            apply_overrides(draft, list(_for_hydra(params, overrides)))
        except (DvcException, OmegaConfBaseException) as error:
            fault = error.__cause__ if isinstance(error, DvcException) else error
            which = getattr(fault, "override", None)  # a syntax error has it, and does not print it
            named = f"the override {which.lstrip('+')!r}" if which else "an override"
            raise CaptioningError(f"cannot apply {named}: {fault}") from None
        return read_json(draft)


def overridden(params: Any, overrides: Sequence[str]) -> Any:
    """The changed parameters, checked whole: the run may go on to leave out a mistyped part."""
    from captioning.experiment.params import check_params  # imports torch

    changed = apply(params, overrides)
    try:
        with importing_from(Path()):
            check_params(changed)
    except CaptioningError as error:
        raise CaptioningError(f"with the overrides {' '.join(overrides)}: {error}") from None
    return changed
