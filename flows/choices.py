"""Apply a flow run's choice of splits, systems and overrides, without editing params.yaml.

If the run's parameters differ from params.yaml, they are written to a temporary file, and an
environment variable gives its path to the stages. The run then writes the stages' settings files
itself, and DVC's `settings` stage is skipped.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.files import write_json, write_text
from captioning.base.textfiles import read_text, read_yaml
from captioning.experiment.narrowing import (
    RowSelection,
    choose,
    describe,
    everything,
    restricted,
    widened,
)
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS, SETTINGS
from captioning.workspace.planning import make_plan, refresh_plan
from captioning.workspace.release import check_release
from captioning.workspace.stage_settings import FLOW_PARAMS
from flows.finished import up_to_date_rows, with_captions
from flows.overrides import overridden

# The default systems of the flows `train-analogy` and `train-modules`.
RAC = (
    "analogy",
    "analogy_rank",
    "updown",
    "updown_rank",
    "composer_first",
    "composer_learned",
    "composer_mbr",
)
CNM = ("modules", "updown", "updown_greedy")
RUN_LOCK = Path(".dvc/tmp/flow.lock")  # runs write the same outputs, so only one may run at a time
THE_REST = (
    "For the rest, run `dvc repro` or `prefect deployment run reproduce/default`, whose `-p systems=` "
    "and `-p splits=` choose among them. They reuse what this run trains, unless it has overrides."
)


@dataclass(frozen=True)
class RunPlan:
    plan: Plan
    params_file: Path | None = None  # holds the run's parameters, if they differ from params.yaml

    @property
    def is_custom(self) -> bool:
        return self.params_file is not None

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables to set for the run's stages."""
        return {FLOW_PARAMS: str(self.params_file)} if self.params_file else {}


def _write_settings(params: Any, file: Path) -> Plan:
    refresh_plan(params)
    write_json(file, params)
    # With DVC_STAGE set, the script ends when this process does.
    variables = os.environ | {"DVC_STAGE": "settings", FLOW_PARAMS: str(file)}
    command = [sys.executable, "-m", "stages.settings"]
    done = subprocess.run(command, capture_output=True, text=True, env=variables)
    cause = done.stderr.rpartition("error: ")[2].strip()
    require(not done.returncode, cause or f"the settings stage ended with status {done.returncode}")
    return Plan(params)


@contextmanager
def _restoring_settings() -> Iterator[None]:
    """Restore the settings files afterwards, so that `dvc status` reports the overridden stages."""
    before = {path: read_text(path) for path in SETTINGS.glob("[!.]*")}
    try:
        yield
    finally:
        for path in {*before, *SETTINGS.glob("[!.]*")}:
            if path not in before:
                path.unlink()
            elif not path.exists() or read_text(path) != before[path]:
                write_text(path, before[path])


def _with_earlier_rows(
    whole: Plan, wanted: RowSelection, file: Path, tell: Callable[[str], object]
) -> RowSelection:
    """Add to the `wanted` report rows those that an earlier run finished and that are up to date.

    `tell` is given a line each for the rows that are run, kept and left out.
    """
    choice = widened(whole, wanted, with_captions(whole))
    if earlier := choice - wanted:
        holding: RowSelection = set()
        # If the error is in the wanted rows, running them reports it.
        with suppress(CaptioningError):
            plan = _write_settings(restricted(whole, choice), file)
            holding = up_to_date_rows(plan, earlier, wanted)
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


def _list_usual_stages() -> None:
    with suppress(CaptioningError):  # params.yaml may be in mid-edit; the next run reports that
        refresh_plan()


@contextmanager
def chosen(
    splits: Sequence[str] = (),
    systems: Sequence[str] = (),
    overrides: Sequence[str] = (),
    usual: Sequence[str] = (),
    tell: Callable[[str], object] = partial(print, flush=True),  # noqa: B008
    pick: Callable[[Plan], RowSelection] | None = None,
) -> Iterator[RunPlan]:
    """Write this run's list of stages to plan.json, and restore the usual list when the block ends.

    `usual` holds the default systems. If `pick` is given, it selects the rows in place of `splits`
    and `systems`.
    """
    check_release()
    params = read_yaml(PARAMS)
    whole = make_plan(overridden(params, overrides) if overrides else params)
    with ExitStack() as cleanup:
        file = Path(cleanup.enter_context(TemporaryDirectory()), "params.json")
        cleanup.callback(_list_usual_stages)
        if overrides:
            cleanup.enter_context(_restoring_settings())
        choice = everything(whole)
        if splits or systems or usual or pick:
            wanted = pick(whole) if pick else choose(whole, splits, systems, usual)
            choice = _with_earlier_rows(whole, wanted, file, tell)
        left_out = describe(whole, everything(whole) - choice)
        if left_out or overrides:
            own = restricted(whole, choice) if left_out else dict(whole.params)
            report = own["report"] = dict(own.get("report", {}))
            for key, lines in (("overrides", overrides), ("left_out", left_out)):
                report[key] = [*report.get(key, ()), *lines]
            yield RunPlan(_write_settings(own, file), file)
        else:
            refresh_plan(params)
            yield RunPlan(whole)
