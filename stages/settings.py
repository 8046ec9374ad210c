"""Check params.yaml and the tools that it calls for, and write each stage's settings.

A flow gives its own parameters as JSON, in a file that the command names.
"""

import sys
from pathlib import Path

from captioning.base.errors import require
from captioning.base.textfiles import read_json, read_yaml
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS
from captioning.workspace.doctor import check_needs
from captioning.workspace.stage_list import watch_new_files
from captioning.workspace.stage_settings import write_settings
from stages.common import timed


def main(given: str | None = None) -> None:
    with timed("settings"):
        values = read_json(Path(given)) if given else read_yaml(PARAMS)
        params, plan = check_params(values), Plan(values)
        check_needs(params, plan)
        write_settings(plan)
        watch_new_files(plan)
        # DVC reads params.yaml only now, and would take these settings for the new file's.
        require(given or values == read_yaml(PARAMS), f"{PARAMS} has just changed: run this again")


if __name__ == "__main__":
    main(*sys.argv[1:])
