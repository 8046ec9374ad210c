"""Stop the run at once if plan.json does not list the stages that params.yaml calls for."""

from pathlib import Path

from captioning.base.textfiles import read_yaml
from captioning.store.layout import PARAMS
from captioning.workspace.planning import make_plan
from captioning.workspace.release import link_library
from captioning.workspace.stage_list import require_current_list
from stages.common import timed


def main() -> None:
    with timed("plan"):
        link_library(Path())
        require_current_list(make_plan(read_yaml(PARAMS)))


if __name__ == "__main__":
    main()
