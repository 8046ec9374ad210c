"""Makes the plan from the current workspace's params.yaml, and writes plan.json."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError
from captioning.base.plugins import importing_from
from captioning.base.textfiles import read_yaml
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS
from captioning.workspace.git import git
from captioning.workspace.release import link_library
from captioning.workspace.stage_list import hide_dropped_outputs, list_stages, write_stage_list


@contextmanager
def _naming_the_key(params: Any) -> Iterator[None]:
    """If planning fails, run the full check to name the faulty key. That check is slow to import."""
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


def add_concepts_to_git(plan: Plan) -> None:
    """`dvc exp run --temp` copies only the files that git tracks, and git ignores most of `data/`."""
    if not Path(".git").exists():
        return
    for name in {split.get("concept_file") for split in plan.params["splits"].values()}:
        is_here = name and Path(name).resolve().is_relative_to(Path.cwd()) and Path(name).is_file()
        if is_here and not git(Path(), "ls-files", "--", name):
            git(Path(), "add", "--force", "--", name)


def refresh_plan(params: Any = None) -> None:
    """List the stages for DVC. `params` are a flow's own, and by default those of params.yaml."""
    params = read_yaml(PARAMS) if params is None else params
    link_library(Path())
    with importing_from(Path()):
        plan = make_plan(params)
        with _naming_the_key(params):
            stages = list_stages(plan)
    write_stage_list(stages)
    hide_dropped_outputs(stages)
    add_concepts_to_git(plan)
