"""Mark killed runs as Crashed. Prefect would show them as Running, since no process reports their end."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

import psutil
from prefect import Flow, State, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.logging.loggers import flow_run_logger
from prefect.runtime import flow_run
from prefect.states import Crashed

from captioning.base.files import write_json
from captioning.base.textfiles import read_json
from flows.logs import flush_logs

SERVE_PID = "CAPTIONING_SERVE_PID"  # `captioning serve` sets this variable for the runs it starts
CURRENT_RUN = Path(".dvc/tmp/flow.json")  # the id of the run that is working in this workspace
_UNFINISHED = {"type": {"any_": [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]}}
_RESUME = "Start the flow again to resume."


def end_with_serve() -> None:
    """Kill this run when `captioning serve` dies. The run's stages then end with it."""
    serve = int(os.environ.get(SERVE_PID, 0))

    def watch() -> None:
        while serve in (parent.pid for parent in psutil.Process().parents()):
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGKILL)  # a clean exit would wait for the dead server

    if serve and serve != os.getpid():
        threading.Thread(target=watch, daemon=True).start()


def finish_crash(_: Flow[..., Any] | None, run: FlowRun, state: State[Any]) -> None:
    """Log why a run crashed, and mark its tasks as Crashed, which Prefect would leave as Running."""
    flow_run_logger(run).error("%s", state.message)
    flush_logs()
    runs = FlowRunFilter.model_validate({"id": {"any_": [run.id]}})
    begun = {**_UNFINISHED, "name": {"not_any_": ["NotReady"]}}
    tasks = TaskRunFilter.model_validate({"state": begun})
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(flow_run_filter=runs, task_run_filter=tasks):
            client.set_task_run_state(task.id, Crashed(message=state.message), force=True)


def _crash(message: str, **which: Any) -> None:
    runs = FlowRunFilter.model_validate({"state": _UNFINISHED, **which})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=runs):
            state: State[Any] = Crashed(message=f"{message} {_RESUME}")
            # Do this first: if this process is killed here, the run is still unfinished and is
            # found again.
            finish_crash(None, run, state)
            client.set_flow_run_state(run.id, state, force=True)


def crash_abandoned_runs(deployments: Sequence[UUID]) -> None:
    """Mark these deployments' unfinished runs as Crashed. Call this before `serve` starts any run."""
    _crash(
        "`captioning serve` was killed, or its machine went down, during this run.",
        deployment_id={"any_": list(deployments)},
    )


@contextmanager
def as_current_run() -> Iterator[None]:
    """Record this run's id while it holds the workspace's lock.

    A record that is already there belongs to a killed run, which is marked as Crashed. This covers
    runs that `captioning serve` did not start, such as those of a work pool.
    """
    if CURRENT_RUN.exists() and (killed := read_json(CURRENT_RUN)) != flow_run.id:
        _crash("This run was killed, or its machine went down.", id={"any_": [killed]})
    write_json(CURRENT_RUN, flow_run.id)
    try:
        yield
    finally:
        CURRENT_RUN.unlink(missing_ok=True)
