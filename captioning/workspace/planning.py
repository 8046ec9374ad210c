"""From the params.yaml of the workspace that is the current folder to its plan.json."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError
from captioning.base.plugins import importing_from
from captioning.base.textfiles import read_yaml
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS
from captioning.workspace.release import link_library
from captioning.workspace.stage_list import (
    StageList,
    list_stages,
    read_stage_list,
    write_stage_list,
)


@contextmanager
def _naming_the_key(params: Any) -> Iterator[None]:
    """The full check imports torch, so it is made only to say what is wrong."""
    try:
        yield
    except (CaptioningError, AttributeError, LookupError, SyntaxError, TypeError):
        from captioning.experiment.params import check_params

        check_params(params)
        raise


def make_plan(params: Any) -> Plan:
    with _naming_the_key(params):
        plan = Plan(params)
        plan.stages  # noqa: B018
    return plan


def plan_of(folder: Path, params: Any) -> Plan:
    with chdir(folder), importing_from(Path()):
        return make_plan(params)


def refresh_plan(params: Any = None) -> tuple[StageList, StageList]:
    """Returns the stages that were listed, and those that are now."""
    params = read_yaml(PARAMS) if params is None else params
    link_library(Path())
    with importing_from(Path()):
        plan = make_plan(params)
        with _naming_the_key(params):
            now = list_stages(plan)
    before = read_stage_list()
    write_stage_list(now)
    return before, now
