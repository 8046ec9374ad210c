"""A run's splits, systems and overrides, put into params.yaml for as long as the run lasts."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dvc.utils.hydra import apply_overrides
from dvc.utils.serialize import modify_yaml, parse_yaml_for_update

from captioning.base.errors import CaptioningError
from captioning.base.files import atomic, write_json
from captioning.base.textfiles import read_yaml
from captioning.experiment.narrowing import Choice, choose, describe, everything, restrict, widened
from captioning.store.layout import ARTIFACTS, PARAMS
from captioning.workspace.params_file import write_params
from flows.finished import still_holding, with_captions
from flows.graph import dvc_errors

# The usual systems of the two training flows.
RAC = ("analogy", "analogy_rank", "updown", "composer_first")
CNM = ("modules", "updown", "updown_greedy")
# Holds the user's own params.yaml, so that the next run can put it back after a kill.
SAVED = ARTIFACTS / "params-before-flow.json"
TURN = Path(".dvc/tmp/flow.lock")  # runs share params.yaml and the outputs
THE_REST = (
    "For the rest, run `dvc repro` or `prefect deployment run reproduce/default`, whose `-p systems=` "
    "and `-p splits=` choose among them. They reuse what this run trains, unless it has overrides."
)


def narrow(
    params: Any, splits: Sequence[str], systems: Sequence[str], usual: Sequence[str] = ()
) -> None:
    """Leave only these splits and systems in `params`."""
    restrict(params, choose(params, splits, systems, usual))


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


def _edited(text: str, edit: Callable[[Path], object]) -> tuple[str, Any]:
    """The file's text after the edit, and its values."""
    with TemporaryDirectory() as folder, dvc_errors():
        draft = Path(folder, PARAMS.name)
        draft.write_bytes(text.encode())
        edit(draft)
        write_params(draft, parse_yaml_for_update(draft.read_bytes().decode(), draft))
        return draft.read_bytes().decode(), read_yaml(draft)


def _cut(whole: Any, choice: Choice | None, overrides: Sequence[str], draft: Path) -> None:
    left_out = describe(whole, everything(whole) - choice) if choice else []
    if not left_out and not overrides:
        return
    with modify_yaml(draft) as params:
        if choice and left_out:
            restrict(params, choice)
        if isinstance(params.get("report"), dict):
            notes = {"overrides": list(overrides), "left_out": left_out}
            params["report"].update({key: lines for key, lines in notes.items() if lines})


@contextmanager
def chosen(
    splits: Sequence[str],
    systems: Sequence[str],
    overrides: Sequence[str],
    usual: Sequence[str] = (),
    tell: Callable[[str], object] = partial(print, flush=True),  # noqa: B008
    pick: Callable[[Any], Choice] | None = None,
) -> Iterator[Any]:
    """Yield the run's parameters. `pick` chooses in place of the lists."""
    _put_back()
    original, before = read_yaml(PARAMS), PARAMS.read_bytes().decode()
    text, whole = before, original
    if overrides:
        text, whole = _edited(before, lambda draft: apply_overrides(draft, list(overrides)))

    def put(choice: Choice | None) -> Any:
        during, params = _edited(text, partial(_cut, whole, choice, overrides))
        _put_back()
        if params != original:
            write_json(SAVED, {"before": before, "during": during})
            _write(during)
        return params

    try:
        choice = None
        if splits or systems or usual or pick:
            try:
                wanted = pick(whole) if pick else choose(whole, splits, systems, usual)
                choice = widened(whole, wanted, with_captions(whole))
            except (KeyError, TypeError, AttributeError) as error:
                raise CaptioningError(
                    f"{PARAMS}: splits, models, variants or outside is malformed, and `captioning "
                    f"doctor` says where ({error!r})"
                ) from None
            if earlier := choice - wanted:
                choice = widened(whole, wanted, still_holding(put(choice), earlier, wanted))
            for what, rows in (
                ("Running", wanted),
                ("Keeping from an earlier run", choice - wanted),
                ("Leaving out, since their inputs have changed", earlier - choice),
                ("Leaving out", everything(whole) - choice - earlier),
            ):
                if rows:
                    tell(f"{what}: {'; '.join(describe(whole, rows))}.")
            if everything(whole) - choice:
                tell(THE_REST)
        yield put(choice)
    finally:
        _put_back()
