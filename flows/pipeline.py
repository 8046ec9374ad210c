"""The flows. Each runs the pipeline of the workspace that is the current folder."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock, Timeout
from prefect import State, flow, get_run_logger
from prefect.states import Failed

from captioning.base.errors import CaptioningError, require
from flows.choices import CNM, RAC, TURN, chosen
from flows.graph import dvc_errors
from flows.running import run_pipeline
from flows.slots import Slots, default_cpu_slots, visible_gpus

Names = str | list[str]

DESCRIPTION = """{}

- `splits`, `systems`: names in params.yaml. By default every split, and {}.
  Rows that an earlier run finished stay in the report, if their inputs hold.
- `overrides`: one or a list, as for `dvc exp run -S`: `train.epochs=4`. They last for this run.
- `cpu_slots`: stages at once on the CPUs; 0 chooses. `gpu_slots`: stages at once on each GPU.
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
) -> State[None]:
    try:
        require(Path(".dvc").is_dir(), f"{Path.cwd()} is not a workspace")
        turn = FileLock(TURN)
        try:
            turn.acquire(blocking=False)
        except Timeout:
            get_run_logger().info("Waiting for another run in this workspace.")
            turn.acquire()
        try:
            changes = list(filter(None, [overrides])) if isinstance(overrides, str) else overrides
            tell = get_run_logger().info
            choice = chosen(_names(splits), _names(systems), changes, usual, tell)
            with dvc_errors(), choice as run:
                gpus = [] if run.plan.params.get("device") == "cpu" else visible_gpus()
                return run_pipeline(run, Slots(cpu_slots or default_cpu_slots(), gpus, gpu_slots))
        finally:
            turn.release()
    except CaptioningError as error:
        return Failed(message=str(error))


@flow(
    name="reproduce",
    description=DESCRIPTION.format(
        "What `dvc repro` does, with stages side by side.", "every system"
    ),
)
def reproduce(
    splits: Names = "",
    systems: Names = "",
    overrides: Names = "",
    cpu_slots: int = 0,
    gpu_slots: int = 1,
) -> State[None]:
    return _run((), splits, systems, overrides, cpu_slots, gpu_slots)


@flow(
    name="train-analogy",
    description=DESCRIPTION.format("Train RAC, and report on it.", ", ".join(RAC)),
)
def train_analogy(
    splits: Names = "",
    systems: Names = "",
    overrides: Names = "",
    cpu_slots: int = 0,
    gpu_slots: int = 1,
) -> State[None]:
    return _run(RAC, splits, systems, overrides, cpu_slots, gpu_slots)


@flow(
    name="train-modules",
    description=DESCRIPTION.format("Train CNM, and report on it.", ", ".join(CNM)),
)
def train_modules(
    splits: Names = "",
    systems: Names = "",
    overrides: Names = "",
    cpu_slots: int = 0,
    gpu_slots: int = 1,
) -> State[None]:
    return _run(CNM, splits, systems, overrides, cpu_slots, gpu_slots)
