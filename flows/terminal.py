"""`python -m flows.terminal`: run the pipeline without Prefect, and print the report's summary."""

import logging
import os
import sys
import textwrap
import time
from collections.abc import Callable
from contextlib import closing

from filelock import FileLock

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.textfiles import read_text
from captioning.experiment.narrowing import RowSelection
from captioning.experiment.plan import Plan
from captioning.store.layout import REPORTS
from flows.choices import RUN_LOCK, chosen
from flows.graph import Pipeline, dvc_errors


def _run_stages(pipeline: Pipeline) -> None:
    """Print a line for each stage, and have DVC run those that are out of date."""
    started = time.monotonic()
    for number, stage in enumerate(pipeline.stages, 1):
        is_current = pipeline.is_current(stage.name)
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        line = f"[{minutes}:{seconds:02}] Stage {number} of {len(pipeline.stages)}: {stage.name}"
        print(f"{line} (unchanged)" if is_current else line, flush=True)
        if not is_current:
            pipeline.reproduce(stage.name)


def main(pick: Callable[[Plan], RowSelection] | None = None) -> None:
    with plain_errors(), dvc_errors():
        require(len(sys.argv) == 1, "this command takes no arguments")
        require(RUN_LOCK.parents[1].is_dir(), "run this in a workspace")
        with (
            FileLock(RUN_LOCK),
            chosen(pick=pick) as run,
            closing(Pipeline(run.plan, run.is_custom)) as pipeline,
        ):
            os.environ.update(run.variables)
            logging.getLogger("dvc").setLevel(logging.WARNING)
            _run_stages(pipeline)
        report = REPORTS.absolute() / run.plan.params["profile"]
        print(f"\nThe report is {report / 'README.md'}, and {report / 'report.html'} has pictures.")
        for sentence in read_text(report / "summary.txt").splitlines():
            print(f"\n{textwrap.fill(sentence, 100, break_on_hyphens=False)}")


if __name__ == "__main__":
    main()
