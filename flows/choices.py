"""A run's splits, systems and overrides. params.yaml is only read.

Stages read their settings from files that the `settings` stage writes. For a run with parameters of
its own, that stage's script is run without DVC. So DVC finds its output changed, and the next
`dvc repro` or flow writes it again from params.yaml, however this run ended.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.files import write_json
from captioning.base.textfiles import read_yaml
from captioning.experiment.narrowing import (
    Choice,
    choose,
    describe,
    everything,
    restricted,
    widened,
)
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS
from captioning.workspace.planning import make_plan, refresh_plan
from captioning.workspace.release import check_release
from flows.finished import still_holding, with_captions
from flows.overrides import overridden

# The usual systems of the two training flows.
RAC = ("analogy", "analogy_rank", "updown", "composer_first", "composer_learned")
CNM = ("modules", "updown", "updown_greedy")
TURN = Path(".dvc/tmp/flow.lock")  # runs share the outputs, so they take turns
THE_REST = (
    "For the rest, run `dvc repro` or `prefect deployment run reproduce/default`, whose `-p systems=` "
    "and `-p splits=` choose among them. They reuse what this run trains, unless it has overrides."
)


@dataclass(frozen=True)
class Chosen:
    plan: Plan
    is_custom: bool  # it differs from params.yaml, and its settings have been written


def _write_settings(params: Any) -> Plan:
    refresh_plan(params)
    with TemporaryDirectory() as folder:
        write_json(given := Path(folder, "params.json"), params)
        command = [sys.executable, "-m", "stages.settings", str(given)]
        variables = os.environ | {"DVC_STAGE": "settings"}  # a stage then ends with its parent
        done = subprocess.run(command, capture_output=True, text=True, env=variables)
    cause = done.stderr.rpartition("error: ")[2].strip()
    require(not done.returncode, cause or f"the settings stage ended with status {done.returncode}")
    return Plan(params)


def _with_earlier_rows(whole: Plan, wanted: Choice, tell: Callable[[str], object]) -> Choice:
    choice = widened(whole, wanted, with_captions(whole))
    if earlier := choice - wanted:
        holding: Choice = set()
        with suppress(CaptioningError):  # if the wanted rows are at fault too, their run says why
            holding = still_holding(_write_settings(restricted(whole, choice)), earlier, wanted)
        choice = widened(whole, wanted, holding)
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
    return choice


@contextmanager
def chosen(
    splits: Sequence[str] = (),
    systems: Sequence[str] = (),
    overrides: Sequence[str] = (),
    usual: Sequence[str] = (),
    tell: Callable[[str], object] = partial(print, flush=True),  # noqa: B008
    pick: Callable[[Plan], Choice] | None = None,
) -> Iterator[Chosen]:
    """List the run's stages for DVC while the block lasts. `pick` chooses in place of the lists."""
    check_release()
    params = read_yaml(PARAMS)
    whole = make_plan(overridden(params, overrides) if overrides else params)
    try:
        choice = everything(whole)
        if splits or systems or usual or pick:
            wanted = pick(whole) if pick else choose(whole, splits, systems, usual)
            choice = _with_earlier_rows(whole, wanted, tell)
        left_out = describe(whole, everything(whole) - choice)
        if left_out or overrides:
            own = restricted(whole, choice) if left_out else dict(whole.params)
            report = own["report"] = dict(own.get("report", {}))
            for key, lines in (("overrides", overrides), ("left_out", left_out)):
                report[key] = [*report.get(key, ()), *lines]
            yield Chosen(_write_settings(own), is_custom=True)
        else:
            refresh_plan(params)
            yield Chosen(whole, is_custom=False)
    finally:
        with suppress(CaptioningError):  # params.yaml may be half edited, and `plan` does this too
            refresh_plan()
