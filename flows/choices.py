"""A run's splits, systems and overrides, put into params.yaml for as long as the run lasts."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dvc.utils.hydra import apply_overrides
from dvc.utils.serialize import modify_yaml

from captioning.base.errors import CaptioningError, require
from captioning.base.files import atomic, write_json
from captioning.base.settings import suggestion
from captioning.base.textfiles import read_yaml
from captioning.store.layout import ARTIFACTS, PARAMS
from flows.graph import dvc_errors

# The usual systems of the two training flows.
RAC = ("analogy", "analogy_rank", "updown")
CNM = ("modules", "updown", "updown_greedy")
# Holds the user's own params.yaml, so that the next run can put it back after a kill.
SAVED = ARTIFACTS / "params-before-flow.json"


def _keep(entries: dict[str, Any], names: Any) -> None:
    for name in [name for name in entries if name not in names]:
        del entries[name]


def narrow(
    params: Any, splits: Sequence[str], systems: Sequence[str], usual: Sequence[str] = ()
) -> None:
    """Leave only these splits and systems in `params`. An empty list chooses all.

    With no `systems` but `usual` ones, it takes the first of those, and the others that exist.
    """
    models, all_splits = params["models"], params["splits"]
    known = {name: system for model in models.values() for name, system in model["systems"].items()}
    systems = systems or [*usual[:1], *(name for name in usual[1:] if name in known)]
    for what, names, there in (("split", splits, all_splits), ("system", systems, known)):
        for name in names:
            require(name in there, f"{PARAMS} has no {what} {name!r}{suggestion(name, there)}")
    labels = {name: {name, all_splits[name]["kind"]} for name in splits or all_splits}
    runs_on = {}
    for name in systems or known:
        limit = known[name].get("splits")
        if found := [split for split in labels if not limit or labels[split] & set(limit)]:
            runs_on[name] = found
    require(runs_on, f"none of these systems runs on these splits: see their `splits` in {PARAMS}")
    used = {split for found in runs_on.values() for split in found}
    gone = set(all_splits) - used - {split["kind"] for split in all_splits.values()}
    _keep(all_splits, used)
    for system in (known[name] for name in runs_on):  # none may name a split that is gone
        if gone.intersection(system.get("splits") or ()):
            system["splits"] = [label for label in system["splits"] if label not in gone]
        _keep(beams := system.get("beams", {}), set(beams) - gone)
    for model in models.values():
        _keep(model["systems"], runs_on)
    _keep(models, [name for name, model in models.items() if model["systems"]])


def _write(text: str) -> None:
    with atomic(PARAMS) as scratch:
        scratch.write_bytes(text.encode())


def _put_back() -> None:
    if SAVED.exists():
        saved = json.loads(SAVED.read_bytes())
        if PARAMS.read_bytes().decode() == saved["during"]:
            _write(saved["before"])
        elif PARAMS.read_bytes().decode() != saved["before"]:  # edited since: lose neither
            with atomic(PARAMS.with_suffix(".before-flow.yaml")) as scratch:
                scratch.write_bytes(saved["before"].encode())
        SAVED.unlink()


@contextmanager
def chosen(
    splits: Sequence[str],
    systems: Sequence[str],
    overrides: Sequence[str],
    usual: Sequence[str] = (),
) -> Iterator[Any]:
    """Yield the run's parameters."""
    _put_back()
    original = read_yaml(PARAMS)
    before = PARAMS.read_bytes().decode()
    with TemporaryDirectory() as folder:
        draft = Path(folder, PARAMS.name)
        draft.write_bytes(before.encode())
        if overrides:
            with dvc_errors():
                apply_overrides(draft, list(overrides))
        if splits or systems or usual:
            with modify_yaml(draft) as params:
                try:
                    narrow(params, splits, systems, usual)
                except (KeyError, TypeError, AttributeError) as error:
                    raise CaptioningError(
                        f"{PARAMS}: splits or models is malformed, and `captioning doctor` says "
                        f"where ({error!r})"
                    ) from None
        params, during = read_yaml(draft), draft.read_bytes().decode()
    try:
        if params != original:
            write_json(SAVED, {"before": before, "during": during})
            _write(during)
        yield params
    finally:
        _put_back()
