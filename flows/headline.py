"""`python -m flows.headline`: `dvc repro` for the first table of each paper alone."""

import sys
from typing import Any

from filelock import FileLock

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.experiment.narrowing import Choice, everything
from captioning.reporting.published import published
from captioning.store.layout import PARAMS
from flows import terminal
from flows.choices import TURN, chosen
from flows.graph import dvc_errors

TABLES = ("rac_2_common", "cnm_1")


def headline(params: Any) -> Choice:
    rows = {(table["kind"], row[1]) for table in map(published, TABLES) for row in table["rows"]}
    found = {
        (s, row) for s, row in everything(params) if (params["splits"][s]["kind"], row) in rows
    }
    require(found, f"{PARAMS} has none of the systems of the papers' main tables")
    return found


def main() -> None:
    with plain_errors(), dvc_errors():
        require(len(sys.argv) == 1, "this command takes no arguments")
        require(TURN.parents[1].is_dir(), "run this in a workspace")
        with FileLock(TURN), chosen([], [], [], pick=headline):
            terminal.main()


if __name__ == "__main__":
    main()
