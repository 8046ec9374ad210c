"""Run each DVC stage as a Prefect task, once its dependencies have finished and a slot is free."""

import os
import re
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from queue import SimpleQueue
from typing import Any

from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.states import Cancelled, Completed, Failed

from captioning.base.errors import CaptioningError, some
from captioning.base.hardware import GPU_SLOTS
from flows.choices import RunPlan
from flows.graph import DvcStage, Pipeline, search_path
from flows.pages import publish
from flows.reports import keep_report
from flows.slots import HeldGpus, Slots
from flows.stage import STARTING

BAR_SECONDS = 20
CAUSE_LINES = 200  # how many last lines of output are searched for the cause of a failure
_BAR = re.compile(r"\d%\|.*\]$")
_ERROR = re.compile(r"(?:^|\])error: (.*)")  # it may follow a progress bar on the same line
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")


class Processes:
    """The stage processes of one run."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._started: list[subprocess.Popen[str]] = []
        self._lock = threading.Lock()
        self.stopped = False

    def start(self, stage: DvcStage, gpus: HeldGpus) -> subprocess.Popen[str] | None:
        # Let idle threads sleep, to leave the cores to other stages. Do not change the number of
        # threads: that would change the rounding of sums, and so the hashes in dvc.lock.
        variables = {"OMP_WAIT_POLICY": "PASSIVE", **os.environ, "PYTHONUNBUFFERED": "1"}
        variables |= {**self._variables, "PATH": search_path()}
        if gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        folder = [] if stage.is_recorded else [str(stage.report)]
        with self._lock:
            if self.stopped:
                return None
            process = subprocess.Popen(
                [sys.executable, "-m", "flows.stage", stage.name, *folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=variables,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # Ctrl-C goes only to the flow, which then stops the stage
            )
            self._started.append(process)
        return process

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
        for process in self._started:
            assert process.stdin
            process.stdin.close()
        for process in self._started:
            process.wait()


def _lines(process: subprocess.Popen[str]) -> Iterator[str]:
    """Yield the process's output lines. Most progress bar updates are dropped, as Prefect stores all."""
    assert process.stdout
    shown = time.monotonic()
    with process.stdout as output:
        for raw in output:  # a bar's carriage return ends a line too
            line = _TERMINAL_CODES.sub("", raw).rstrip()
            if _BAR.search(line):
                if time.monotonic() - shown < BAR_SECONDS:
                    continue
                shown = time.monotonic()
            if line:
                yield line


def _cause(output: Sequence[str], status: int) -> str:
    """Extract the cause of a stage's failure from its output. The last `error:` line is DVC's own."""
    errors = {i: found[1] for i, line in enumerate(output) if (found := _ERROR.search(line))}
    if not errors:
        return f"DVC ended with status {status}"
    first, last = min(errors), max(errors)
    if first < last:  # the stage's own message, which may have several lines
        return "\n".join([errors[first], *output[first + 1 : last]])
    by_dvc = "\n".join([errors[last], *output[last + 1 :]])
    # The line before DVC's error is the end of a traceback, or the stage's last output.
    return f"{by_dvc}\nIts last output was: {output[last - 1]}" if last else by_dvc


@task(cache_policy=NO_CACHE, persist_result=False)  # caching is left to DVC
def run_stage(stage: DvcStage, processes: Processes | None, gpus: HeldGpus = ()) -> State[Any]:
    """Run one stage, and publish its pages. `processes` is None if the stage is up to date.

    For the stage that writes the report, the task's result is the folder with this run's copy.
    """
    ran = False
    if processes is not None:
        process, log = processes.start(stage, gpus), get_run_logger()
        if process is None:
            return Cancelled()
        output = deque[str](maxlen=CAUSE_LINES)
        for line in _lines(process):
            log.info("%s", line)
            ran |= line == STARTING.format(stage.name)
            output.append(line)
        if status := process.wait():
            if processes.stopped:
                return Cancelled()
            return Failed(message=_cause(list(output), status))
    for page in stage.pages:
        publish(page)
    copy = None
    if stage.report:
        try:
            copy = keep_report(stage.report)
        except CaptioningError as error:
            return Failed(message=str(error))
        for page in sorted(stage.report.glob("*.md")):
            publish(page, copy / page.name)
    return Completed(name="Completed" if ran else "Cached", data=copy)


def _schedule(pipeline: Pipeline, slots: Slots, processes: Processes) -> dict[str, State[Any]]:
    futures: dict[str, PrefectFuture[Any]] = {}
    states: dict[str, State[Any]] = {}
    held: dict[str, HeldGpus] = {}
    stale: set[str] = set()
    ended: SimpleQueue[str] = SimpleQueue()

    def submit(stage: DvcStage, *arguments: Any) -> None:
        named = run_stage.with_options(name=stage.name.partition("@")[0], task_run_name=stage.name)
        future = named.submit(stage, *arguments, wait_for=[futures[name] for name in stage.after])  # type: ignore[call-overload]
        futures[stage.name] = future
        future.add_done_callback(lambda _: ended.put(stage.name))

    while len(states) < len(pipeline.stages):
        for stage in pipeline.stages:
            if stage.name in futures or not states.keys() >= set(stage.after):
                continue
            # A stage that uses a GPU only briefly takes a CPU slot, and shares the least busy GPU.
            shared = stage.gpus if stage.is_brief_on_gpu and slots.gpus_are_shareable else 0
            if not all(states[name].is_completed() for name in stage.after):
                submit(stage, None)  # Prefect marks it NotReady, and does not call it
            elif stage.is_recorded and stage.name not in stale and pipeline.is_current(stage.name):
                submit(stage, None)
            elif (taken := slots.take(stage.gpus - shared)) is not None:
                held[stage.name] = taken
                submit(stage, processes, taken or slots.least_busy(shared))
            else:
                stale.add(stage.name)
        name = ended.get()
        futures[name].wait()
        states[name] = futures[name].state
        if name in held:
            slots.give_back(held.pop(name))
    return states


def run_pipeline(run: RunPlan, slots: Slots) -> State[Any]:
    """Run all stages, and return the flow's final state. Its result is the report's copy, if any."""
    processes = Processes(run.variables | {GPU_SLOTS: str(slots.per_gpu)})
    with closing(Pipeline(run.plan, run.is_custom)) as pipeline:
        try:
            states = _schedule(pipeline, slots, processes)
        finally:
            processes.stop()
            pipeline.order_lock()
    kept = [name for name, state in states.items() if state.name == "Cached"]
    blocked = [name for name, state in states.items() if state.is_pending()]
    failed = [n for n, state in states.items() if not state.is_completed() and n not in blocked]
    report = states.get("report")
    copy = str(report.result()) if report and report.is_completed() else None
    where = f"\nThe report is kept in {copy}" if copy else ""
    if failed:
        causes = "".join(f"\n{name}: {states[name].message}" for name in failed)
        return Failed(
            message=f"Failed: {some(failed)}. Skipped as a result: {some(blocked) or 'none'}."
            f"{causes}{where}"
        )
    return Completed(
        message=f"Stages run: {len(states) - len(kept)}. Cached: {len(kept)}.{where}", data=copy
    )
