"""Apply a run's overrides to the parameters. They are in the syntax of `dvc exp run -S`.

To guard against typos, DVC demands a `+` before any key that params.yaml does not have. Here no `+`
is needed, since the result is checked against the types of the settings.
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

# The sections whose entries the user names. Type checking cannot detect a typo in such a name.
_NAMED = re.compile(r"splits|outside|(models|variants)(\.[^.]+\.systems)?")
# Hydra, which parses overrides for DVC, takes other characters only between quotes.
_NEEDS_QUOTES = re.compile(r"[^\w\s./:+@%*?|$-]", re.ASCII)
_HYDRA_SYNTAX = re.compile(r"""^[\[{'"]|\\|\$\{""")  # a list, dict, quote, escape or reference


def _unknown_names(params: Any, key: str) -> Iterator[tuple[str, str]]:
    """Yield (section, name) for each name in the dotted `key` that its non-empty section lacks."""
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
    """Return `params` with the overrides applied.

    This goes through JSON, so that keys which share a value through a YAML anchor become
    independent.
    """
    with TemporaryDirectory() as folder:
        write_json(draft := Path(folder, "params.json"), params)
        try:
            apply_overrides(draft, list(_for_hydra(params, overrides)))
        except (DvcException, OmegaConfBaseException) as error:
            fault = error.__cause__ if isinstance(error, DvcException) else error
            # A syntax error has this attribute, but does not print it.
            which = getattr(fault, "override", None)
            named = f"the override {which.lstrip('+')!r}" if which else "an override"
            raise CaptioningError(f"cannot apply {named}: {fault}") from None
        return read_json(draft)


def overridden(params: Any, overrides: Sequence[str]) -> Any:
    """Apply the overrides, and check all the resulting parameters.

    The check comes before any rows are left out, so a typo in an unused part is still reported.
    """
    from captioning.experiment.params import check_params  # imports torch

    changed = apply(params, overrides)
    try:
        with importing_from(Path()):
            check_params(changed)
    except CaptioningError as error:
        raise CaptioningError(f"with the overrides {' '.join(overrides)}: {error}") from None
    return changed
