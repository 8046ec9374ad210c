"""`python -m flows.terminal`: `dvc repro`, which counts its stages and ends with what was found."""

import logging
import re
import textwrap
import time
from collections.abc import Sequence
from contextlib import closing

from captioning.base.exits import plain_errors
from captioning.base.textfiles import read_text, read_yaml
from captioning.store.layout import PARAMS, REPORTS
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
            kept = " (unchanged)" * (found[1] == "Stage")
            print(f"[{minutes}:{seconds:02}] {count}: {found[2]}{kept}", flush=True)
        return record.levelno > logging.INFO


def main() -> None:
    with plain_errors(), dvc_errors():
        params = read_yaml(PARAMS)
        with closing(Pipeline(params)) as pipeline:
            counting = Counting([stage.name for stage in pipeline.stages])
            for handler in logging.getLogger("dvc").handlers:
                handler.addFilter(counting)
            pipeline.reproduce()
        report = REPORTS / params["profile"]
        print(f"\nThe report is {report / 'README.md'}, and {report / 'report.html'} has pictures.")
        for sentence in read_text(report / "summary.txt").splitlines():
            print(f"\n{textwrap.fill(sentence, 100, break_on_hyphens=False)}")


if __name__ == "__main__":
    main()
