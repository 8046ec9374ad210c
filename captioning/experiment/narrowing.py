"""A part of an experiment: some of the report's rows, on some of the splits.

A row is a system, a variant's `SYSTEM_VARIANT`, or an entry of `outside`.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from captioning.base.errors import require, suggestion
from captioning.experiment.external import external_on
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS

type RowSelection = set[tuple[str, str]]  # of splits and rows


class Cell(NamedTuple):
    """One row on one split."""

    split: str
    row: str
    system: str = ""  # an external system has none


def cells(plan: Plan) -> list[Cell]:
    found = []
    for split in plan.params["splits"]:
        found += [Cell(split, name, row.system) for name, row in plan.rows(split).items()]
        found += [Cell(split, name) for name in external_on(plan.params, split)]
    return found


def everything(plan: Plan) -> RowSelection:
    return {(cell.split, cell.row) for cell in cells(plan)}


def choose(
    plan: Plan, splits: Sequence[str], rows: Sequence[str], usual: Sequence[str] = ()
) -> RowSelection:
    """An empty list chooses all. A system brings its variants' rows, and such a row its system.

    With no `rows` but `usual` ones, it takes the first of those, and the others that exist.
    """
    every = cells(plan)
    known = dict.fromkeys(cell.row for cell in every)
    rows = rows or [*usual[:1], *(name for name in usual[1:] if name in known)]
    for what, names, there in (("split", splits, plan.params["splits"]), ("system", rows, known)):
        for name in names:
            require(name in there, f"{PARAMS} has no {what} {name!r}{suggestion(name, there)}")
    asked = set(rows or known)
    taken = [c for c in every if asked & {c.row, c.system} and (not splits or c.split in splits)]
    used = {cell.split for cell in taken if cell.system}
    require(used, f"none of these systems runs on these splits: see their `splits` in {PARAMS}")
    named = {(c.split, name) for c in taken if c.split in used for name in (c.row, c.system)}
    return named & everything(plan)


def widened(plan: Plan, choice: RowSelection, more: RowSelection) -> RowSelection:
    """With as much of `more` as leaves the splits of a kind, which are averaged, the same systems."""
    every, found, trained = choice | more, set(choice), [c for c in cells(plan) if c.system]
    every -= {(c.split, c.row) for c in trained if (c.split, c.system) not in every}
    every |= choice
    systems, kinds = {cell.row for cell in trained}, plan.params["splits"]

    def rows(among: RowSelection, split: str) -> set[str]:
        return {row for place, row in among if place == split}

    for kind in {split["kind"] for split in kinds.values()}:
        alike = [name for name, split in kinds.items() if split["kind"] == kind]
        needed = {row for split, row in choice if split in alike} & systems
        splits = [s for s in alike if needed <= rows(every, s) and rows(every, s) & systems]
        shared = {row for row in systems if all((split, row) in every for split in splits)}
        for split in splits if shared else ():
            found |= {(split, row) for row in rows(every, split) - (systems - shared)}
    return found


def restricted(plan: Plan, choice: RowSelection) -> dict[str, Any]:
    """The plan's parameters with only the choice left. No model's training is changed."""
    params, taken = deepcopy(dict(plan.params)), [c for c in cells(plan) if c[:2] in choice]
    used = {cell.split for cell in taken}
    gone = set(params["splits"]) - used - {split["kind"] for split in params["splits"].values()}
    params["splits"] = {name: split for name, split in params["splits"].items() if name in used}

    def on(keys: dict[str, Any], row: str) -> dict[str, Any]:
        keys = keys | {"splits": [cell.split for cell in taken if cell.row == row]}
        if keys.get("seeds_on"):
            keys["seeds_on"] = [label for label in keys["seeds_on"] if label not in gone]
        if keys.get("beams"):
            keys["beams"] = {label: n for label, n in keys["beams"].items() if label not in gone}
        return keys

    rows, systems = {cell.row for cell in taken}, {cell.system for cell in taken}
    for model in params["models"].values():
        model["systems"] = {n: on(keys, n) for n, keys in model["systems"].items() if n in systems}
    for variant, own in (params.get("variants") or {}).items():
        named = ((name, keys, f"{name}_{variant}") for name, keys in own["systems"].items())
        own["systems"] = {name: on(keys, row) for name, keys, row in named if row in rows}
        own.pop("splits", None)  # each of its systems now names its own
    for section in ("models", "variants"):
        params[section] = {
            n: own for n, own in (params.get(section) or {}).items() if own["systems"]
        }
    external = params.get("outside") or {}
    params["outside"] = {name: on(keys, name) for name, keys in external.items() if name in rows}
    return params


def describe(plan: Plan, choice: RowSelection) -> list[str]:
    """A line for each set of splits, with its rows."""
    places: dict[str, list[str]] = {}
    for cell in cells(plan):
        if (cell.split, cell.row) in choice:
            places.setdefault(cell.row, []).append(cell.split)
    lines: dict[str, list[str]] = {}
    for row, splits in places.items():
        lines.setdefault(", ".join(splits), []).append(row)
    return [f"{', '.join(rows)} on {splits}" for splits, rows in lines.items()]
