"""`python -m flows.terminal`: `dvc repro`, which counts its stages and ends with what was found."""

import logging
import re
import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from filelock import FileLock

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.textfiles import read_text
from captioning.experiment.narrowing import Choice
from captioning.experiment.plan import Plan
from captioning.store.layout import REPORTS
from flows.choices import TURN, chosen
from flows.graph import Pipeline, dvc_errors

_STAGE = re.compile(r"(Running stage|Stage) '(.+?)'(:| didn't change| is cached)")


class Counting(logging.Filter):
    """Puts one line for each stage in the place of DVC's running commentary."""

    def __init__(self, stages: Sequence[str]) -> None:
        super().__init__()
        self.stages, self.begun, self.started = stages, set[str](), time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        found = _STAGE.match(record.getMessage())
        if found and found[2] not in self.begun:
            self.begun.add(found[2])
            minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
            count = f"Stage {len(self.begun)} of {len(self.stages)}"
            kept = " (unchanged)" if found[1] == "Stage" else ""
            print(f"[{minutes}:{seconds:02}] {count}: {found[2]}{kept}", flush=True)
        return record.levelno > logging.INFO


def main(pick: Callable[[Plan], Choice] | None = None) -> None:
    with plain_errors(), dvc_errors():
        require(len(sys.argv) == 1, "this command takes no arguments")
        require(TURN.parents[1].is_dir(), "run this in a workspace")
        with (
            FileLock(TURN),
            chosen(pick=pick) as run,
            closing(Pipeline(run.plan, run.is_custom)) as pipeline,
        ):
            counting = Counting([stage.name for stage in pipeline.stages])
            for handler in logging.getLogger("dvc").handlers:
                handler.addFilter(counting)
            pipeline.reproduce()
        report = REPORTS / run.plan.params["profile"]
        print(f"\nThe report is {report / 'README.md'}, and {report / 'report.html'} has pictures.")
        for sentence in read_text(report / "summary.txt").splitlines():
            print(f"\n{textwrap.fill(sentence, 100, break_on_hyphens=False)}")


if __name__ == "__main__":
    main()
