"""The three Prefect flows. Each runs the pipeline of the workspace in the current folder."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from prefect import Flow, State, flow, get_run_logger
from prefect.states import Failed

from captioning.base.errors import CaptioningError, require
from flows.choices import CNM, RAC, RUN_LOCK, chosen
from flows.crashes import as_current_run, end_with_serve, finish_crash
from flows.graph import dvc_errors
from flows.headline import rac_by_default
from flows.logs import flush_logs, prepare_logs
from flows.running import run_pipeline
from flows.slots import Slots, default_cpu_slots, default_gpu_slots, visible_gpus

end_with_serve()  # at import, so that it starts before Prefect marks the run as Running

Names = str | list[str]

DESCRIPTION = """{}

- `splits`, `systems`: names in params.yaml. By default every split, and {}.
  Rows that an earlier run finished stay in the report if they are still up to date.
- `overrides`: KEY=VALUE, such as `train.epochs=4`, or a list of those. They apply to this run only.
- `cpu_slots`: how many stages run at once on the CPUs; 0 chooses automatically.
- `gpu_slots`: how many stages run at once on each GPU; 0 chooses by its memory.
"""


def _names(given: Names) -> list[str]:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _run(
    usual: Sequence[str],
    splits: Names,
    systems: Names,
    overrides: Names,
    cpu_slots: int,
    gpu_slots: int,
) -> State[Any]:
    prepare_logs()
    log = get_run_logger()
    try:
        require(Path(".dvc").is_dir(), f"{Path.cwd()} is not a workspace")
        turn = FileLock(RUN_LOCK)
        try:
            turn.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another run in this workspace.")
            turn.acquire()
        try:
            changes = list(filter(None, [overrides])) if isinstance(overrides, str) else overrides
            pick = partial(rac_by_default, _names(splits)) if usual == RAC and not systems else None
            choice = chosen(_names(splits), _names(systems), changes, usual, log.info, pick)
            with as_current_run(), dvc_errors(), choice as run:
                gpus = [] if run.plan.params.get("device") == "cpu" else visible_gpus()
                per_gpu = gpu_slots or default_gpu_slots(gpus)
                if gpus:
                    log.info("GPUs: %d. Stages at once on each: %d.", len(gpus), per_gpu)
                state = run_pipeline(run, Slots(cpu_slots or default_cpu_slots(), gpus, per_gpu))
        finally:
            turn.release()
    except CaptioningError as error:
        state = Failed(message=str(error))
    (log.info if state.is_completed() else log.error)("%s", state.message)
    flush_logs()
    return state


def _flow(name: str, summary: str, systems: str) -> Callable[[Callable[..., Any]], Flow[..., Any]]:
    return flow(
        name=name,
        description=DESCRIPTION.format(summary, systems),
        on_crashed=[finish_crash],
        persist_result=True,  # the report's folder, for a program that started the run
        result_serializer="json",
    )


@_flow("reproduce", "Run the pipeline as `dvc repro` does, but in parallel.", "every system")
def reproduce(
    splits: Names = "",
    systems: Names = "",
    overrides: Names = "",
    cpu_slots: int = 0,
    gpu_slots: int = 0,
) -> State[Any]:
    return _run((), splits, systems, overrides, cpu_slots, gpu_slots)


@_flow(
    "train-analogy",
    "Train RAC, and report on it. On COCO the default is the paper's main comparison, its table 2.",
    ", ".join(RAC),
)
def train_analogy(
    splits: Names = "",
    systems: Names = "",
    overrides: Names = "",
    cpu_slots: int = 0,
    gpu_slots: int = 0,
) -> State[Any]:
    return _run(RAC, splits, systems, overrides, cpu_slots, gpu_slots)


@_flow("train-modules", "Train CNM, and report on it.", ", ".join(CNM))
def train_modules(
    splits: Names = "",
    systems: Names = "",
    overrides: Names = "",
    cpu_slots: int = 0,
    gpu_slots: int = 0,
) -> State[Any]:
    return _run(CNM, splits, systems, overrides, cpu_slots, gpu_slots)
