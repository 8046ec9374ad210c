"""Check params.yaml and the tools that it calls for, and write each stage's settings file."""

from captioning.base.errors import require
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS
from captioning.workspace.doctor import check_needs
from captioning.workspace.planning import add_concepts_to_git
from captioning.workspace.stage_list import require_current_list, watch_new_files
from captioning.workspace.stage_settings import current_params, write_settings
from stages.common import timed


def main() -> None:
    with timed("settings"):
        values = current_params()
        params, plan = check_params(values), Plan(values)
        require_current_list(plan)
        check_needs(params, plan)
        write_settings(plan)
        watch_new_files(plan)
        add_concepts_to_git(plan)
        # DVC records params.yaml after the stage ends, so it would miss an edit made meanwhile.
        require(values == current_params(), f"{PARAMS} has just changed: run this command again")


if __name__ == "__main__":
    main()
