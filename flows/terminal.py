"""`python -m flows.terminal`: run the pipeline without Prefect, and print the report's summary.

With `--parallel`, several stages run at once and share the cores. That suits small networks, which
gain little from more threads. The number of threads changes rounding, as another seed would.
"""

import logging
import multiprocessing
import os
import textwrap
import threading
import time
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import closing, nullcontext

from filelock import FileLock

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.hardware import cores
from captioning.base.textfiles import read_text
from captioning.experiment.narrowing import RowSelection
from captioning.experiment.plan import Plan
from captioning.store.layout import REPORTS
from flows.choices import RUN_LOCK, chosen
from flows.graph import Pipeline, dvc_errors
from flows.stage import reproduce

MOST_JOBS = 4


def _start_worker() -> None:
    """Quieten DVC, and end this process, and so its stage, if the run is killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    logging.getLogger("dvc").setLevel(logging.WARNING)
    threading.Thread(target=watch, daemon=True).start()


def _run_stages(pipeline: Pipeline, jobs: int) -> None:
    """Print a line for each stage, and have DVC run those that are out of date, `jobs` at a time."""
    started, total = time.monotonic(), len(pipeline.stages)
    waiting, running, done = list(pipeline.stages), dict[Future[None], str](), set[str]()
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, spawn, _start_worker) if jobs > 1 else nullcontext() as pool:
        while waiting or running:
            stage = next((each for each in waiting if done.issuperset(each.after)), None)
            if stage is None or len(running) == jobs:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    future.result()
                    done.add(running.pop(future))
                continue
            waiting.remove(stage)
            is_current = pipeline.is_current(stage.name)
            minutes, seconds = divmod(int(time.monotonic() - started), 60)
            line = f"[{minutes}:{seconds:02}] Stage {total - len(waiting)} of {total}: {stage.name}"
            print(f"{line} (unchanged)" if is_current else line, flush=True)
            if not is_current and pool:
                running[pool.submit(reproduce, stage.name)] = stage.name
                continue
            if not is_current:
                pipeline.reproduce(stage.name)
            done.add(stage.name)
    pipeline.order_lock()


def main(pick: Callable[[Plan], RowSelection] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--parallel", action="store_true", help=f"run a stage for each core, {MOST_JOBS} at most"
    )
    jobs = min(cores(), MOST_JOBS) if parser.parse_args().parallel else 1
    if jobs > 1:
        os.environ.setdefault("OMP_NUM_THREADS", str(cores() // jobs))
        os.environ["TQDM_DISABLE"] = "1"  # the bars of several stages would overwrite each other
    with plain_errors(), dvc_errors():
        require(RUN_LOCK.parents[1].is_dir(), "run this in a workspace")
        with (
            FileLock(RUN_LOCK),
            chosen(pick=pick) as run,
            closing(Pipeline(run.plan, run.is_custom)) as pipeline,
        ):
            os.environ.update(run.variables)
            logging.getLogger("dvc").setLevel(logging.WARNING)
            _run_stages(pipeline, jobs)
        report = REPORTS.absolute() / run.plan.params["profile"]
        print(f"\nThe report is {report / 'README.md'}, and {report / 'report.html'} has pictures.")
        for sentence in read_text(report / "summary.txt").splitlines():
            print(f"\n{textwrap.fill(sentence, 100, break_on_hyphens=False)}")


if __name__ == "__main__":
    main()
