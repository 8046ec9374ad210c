"""Starts and ends a stage script, and gives the script its settings and files."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captioning.base.exits import plain_errors
from captioning.base.files import digest, write_json
from captioning.base.hardware import describe_hardware, peak_memory
from captioning.base.placement import DeviceName, using_device
from captioning.base.precision import using_precision
from captioning.base.settings import load_settings
from captioning.store.digests import path_digest
from captioning.store.layout import LOCK, RESUME, TIMES, SplitFiles, settings_file
from captioning.store.leftovers import release_recorded
from captioning.workspace.release import check_release
from captioning.workspace.stage_settings import plan_for_stage, read_settings
from stages import STARTED

if TYPE_CHECKING:
    import torch

    from captioning.experiment.plan import Plan


class Context:
    """The settings, files and device of the stage that is running."""

    def __init__(self, plan: "Plan", name: str) -> None:
        self.name, self.settings_file = name, settings_file(name)
        self.settings: dict[str, Any] = read_settings(plan, name)
        self.files = plan.stages[name].files or SplitFiles("")
        self.device_name: DeviceName = plan.params["device"]
        self.measured: dict[str, float] = {}  # noted with the stage's time

    def setting[T](self, kind: type[T], section: str) -> T:
        return load_settings(kind, self.settings[section], section)

    @property
    def seed(self) -> int:
        return int(self.settings["seed"])

    def device(self) -> "torch.device":
        from captioning.base.devices import pick_device, tune_process

        tune_process()
        return pick_device(self.device_name)

    @property
    def resume_folder(self) -> Path:
        return RESUME / self.name

    def resume_key(self, *inputs: Path | None) -> str:
        """Work resumes only under the same settings, code and inputs."""
        return digest([path_digest(path) for path in (self.settings_file, *inputs) if path])


@contextmanager
def timed(name: str) -> Iterator[dict[str, float]]:
    """Print a user's error without a traceback, and record the stage's time and hardware."""
    gc.freeze()  # what is imported stays, and need not be looked at again
    gc.enable()
    with plain_errors(name.partition("@")[0]):
        check_release()
        began, record = time.monotonic(), dict[str, float]()
        yield record
        ended, machine = time.monotonic(), {"hardware": describe_hardware(), **peak_memory()}
        record |= {"seconds": ended - STARTED, "work_seconds": ended - began}
        write_json(TIMES / f"{name}.json", record | machine)
    gc.freeze()  # or Python would go through it all as it exits


def run(kind: str, main: Callable[..., None], arguments: list[str] | None = None) -> None:
    """Call `main` with the stage's `Context` and the command's arguments."""
    arguments = sys.argv[1:] if arguments is None else arguments
    name = f"{kind}@{'-'.join(arguments)}" if arguments else kind
    with timed(name) as record:
        stage = Context(plan_for_stage(name), name)
        release_recorded(RESUME, LOCK)
        with using_precision(stage.settings.get("precision")), using_device(stage.device_name):
            main(stage, *arguments)
        record |= stage.measured
