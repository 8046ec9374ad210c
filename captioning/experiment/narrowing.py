"""A part of an experiment: some of the report's rows, on some of the splits.

A row is a system, a variant's `SYSTEM_VARIANT`, or an entry of `outside`. All of this works on
params.yaml as read, before it is checked.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from captioning.base.errors import require
from captioning.base.settings import suggestion
from captioning.store.layout import PARAMS

type Choice = set[tuple[str, str]]  # of splits and rows


class Offer(NamedTuple):
    split: str
    row: str
    model: str = ""  # an outside system has none
    system: str = ""
    variant: str = ""


def _runs_on(params: Any, split: str, *limited: Any) -> bool:
    labels = {split, params["splits"][split]["kind"]}
    return all(each.get("splits") is None or labels & set(each["splits"]) for each in limited)


def offers(params: Any) -> Iterator[Offer]:
    variants = params.get("variants") or {}
    for split in params["splits"]:
        for model, entry in params["models"].items():
            for name, keys in entry["systems"].items():
                if _runs_on(params, split, keys):
                    yield Offer(split, name, model, name)
                for variant, own in variants.items():
                    changes = own["systems"].get(name)
                    if changes is not None and _runs_on(params, split, own, {**keys, **changes}):
                        yield Offer(split, f"{name}_{variant}", model, name, variant)
        for name, keys in (params.get("outside") or {}).items():
            if _runs_on(params, split, keys):
                yield Offer(split, name)


def everything(params: Any) -> Choice:
    return {(offer.split, offer.row) for offer in offers(params)}


def choose(
    params: Any, splits: Sequence[str], rows: Sequence[str], usual: Sequence[str] = ()
) -> Choice:
    """An empty list chooses all. A system brings its variants' rows, and such a row its system.

    With no `rows` but `usual` ones, it takes the first of those, and the others that exist.
    """
    offered = list(offers(params))
    known = dict.fromkeys(offer.row for offer in offered)
    rows = rows or [*usual[:1], *(name for name in usual[1:] if name in known)]
    for what, names, there in (("split", splits, params["splits"]), ("system", rows, known)):
        for name in names:
            require(name in there, f"{PARAMS} has no {what} {name!r}{suggestion(name, there)}")
    asked = set(rows or known)
    taken = [o for o in offered if asked & {o.row, o.system} and (not splits or o.split in splits)]
    used = {offer.split for offer in taken if offer.system}
    require(used, f"none of these systems runs on these splits: see their `splits` in {PARAMS}")
    named = {(o.split, name) for o in taken if o.split in used for name in (o.row, o.system)}
    return named & everything(params)


def widened(params: Any, choice: Choice, more: Choice) -> Choice:
    """With as much of `more` as leaves the splits of a kind, which are averaged, the same systems."""
    every, found = choice | more, set(choice)
    every -= {
        (o.split, o.row) for o in offers(params) if o.variant and (o.split, o.system) not in every
    }
    systems = {offer.row for offer in offers(params) if offer.system}

    def rows(among: Choice, split: str) -> set[str]:
        return {row for place, row in among if place == split}

    for kind in {split["kind"] for split in params["splits"].values()}:
        alike = [name for name, split in params["splits"].items() if split["kind"] == kind]
        needed = {row for split, row in choice if split in alike} & systems
        splits = [s for s in alike if needed <= rows(every, s) and rows(every, s) & systems]
        shared = {row for row in systems if all((split, row) in every for split in splits)}
        for split in splits if shared else ():
            found |= {(split, row) for row in rows(every, split) - (systems - shared)}
    return found


def _keep(entries: dict[str, Any], names: Collection[str]) -> None:
    for name in [name for name in entries if name not in names]:
        del entries[name]


def _forget(keys: Any, gone: set[str]) -> None:
    for key in ("splits", "seeds_on"):
        if gone.intersection(keys.get(key) or ()):
            keys[key] = [label for label in keys[key] if label not in gone]
    _keep(beams := keys.get("beams", {}), set(beams) - gone)


def restrict(params: Any, choice: Choice) -> None:
    """Leave only the choice in `params`. What a model is trained with does not change."""
    taken = [offer for offer in offers(params) if (offer.split, offer.row) in choice]
    used, rows = {offer.split for offer in taken}, {offer.row for offer in taken}
    gone = set(params["splits"]) - used - {split["kind"] for split in params["splits"].values()}
    _keep(params["splits"], used)

    def limit(keys: Any, row: str) -> None:
        _forget(keys, gone)
        wanted = [offer.split for offer in taken if offer.row == row]
        if wanted != [offer.split for offer in offers(params) if offer.row == row]:
            keys["splits"] = wanted

    models, variants = params["models"], params.get("variants") or {}
    for model in models.values():
        _keep(model["systems"], {offer.system for offer in taken})
        for name, keys in model["systems"].items():
            limit(keys, name)
    _keep(models, [name for name, model in models.items() if model["systems"]])
    for variant, own in variants.items():
        _forget(own, gone)
        _keep(own["systems"], {offer.system for offer in taken if offer.variant == variant})
        for name, keys in own["systems"].items():
            limit(keys, f"{name}_{variant}")
    _keep(variants, [name for name, own in variants.items() if own["systems"]])
    _keep(outside := params.get("outside") or {}, rows)
    for name, keys in outside.items():
        limit(keys, name)


def describe(params: Any, choice: Choice) -> list[str]:
    """A line for each set of splits, with its rows."""
    places: dict[str, list[str]] = {}
    for offer in offers(params):
        if (offer.split, offer.row) in choice:
            places.setdefault(offer.row, []).append(offer.split)
    lines: dict[str, list[str]] = {}
    for row, splits in places.items():
        lines.setdefault(", ".join(splits), []).append(row)
    return [f"{', '.join(rows)} on {splits}" for splits, rows in lines.items()]
