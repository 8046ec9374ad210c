"""What every stage script shares: its settings, its files, and how it starts and ends."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import digest, write_json
from captioning.base.hardware import describe_hardware, peak_memory
from captioning.base.placement import DeviceName, using_device
from captioning.base.precision import using_precision
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.store.digests import path_digest
from captioning.store.layout import (
    LOCK,
    PLAN,
    RESUME,
    TIMES,
    UNTRACKED,
    SplitFiles,
    outputs,
    settings_file,
)
from captioning.store.leftovers import release_recorded
from captioning.workspace.release import check_release
from stages import STARTED

if TYPE_CHECKING:
    import torch


class Context:
    """One stage as it runs, with what the `settings` stage wrote for it."""

    def __init__(self, name: str) -> None:
        shared = read_json(UNTRACKED)
        own = shared["stages"][name]
        self.name, self.settings_file = name, settings_file(name)
        self.settings: dict[str, Any] = read_json(self.settings_file)
        for section, values in own["settings"].items():
            self.settings[section] |= values
        self.settings.setdefault("prepare", shared["prepare"])  # for where the pictures are
        self.files = SplitFiles(*own["files"] or [""])
        self.device_name: DeviceName = shared["device"]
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
    """Show a user's fault without a traceback, and note how long the stage took, and on what."""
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


def _is_planned(name: str) -> bool:
    """DVC reads plan.json once, as it starts, so it may ask for a stage that an edit has changed."""
    require(UNTRACKED.exists(), "run `dvc repro settings` first")
    planned, loops = read_json(UNTRACKED)["stages"], read_json(PLAN)["plan"]
    listed = {f"{kind}@{key}": item for kind in loops for key, item in loops[kind].items()}
    needed = planned if name.startswith(("evaluate", "report")) else [name]
    require(
        all(listed.get(each) == planned.get(each, {}).get("item") for each in needed),
        f"params.yaml calls for other stages than {PLAN} lists: run `dvc repro` with no target, or "
        "list them with `captioning update .`",
    )
    return name in planned


def _skip_dropped(name: str) -> None:
    """DVC insists on outputs. With its settings gone, it takes these for no result later."""
    print(f"params.yaml no longer calls for {name}, so it is skipped.")
    write_json(settings_file(name), None)
    for path in outputs(name):
        write_json(path if path.suffix else path / "skipped.json", [])


def run(kind: str, main: Callable[..., None], arguments: list[str] | None = None) -> None:
    """Call `main` with the stage's `Context` and the command's arguments."""
    arguments = sys.argv[1:] if arguments is None else arguments
    name = f"{kind}@{'-'.join(arguments)}" if arguments else kind
    with timed(name) as record:
        if not _is_planned(name):
            return _skip_dropped(name)
        stage = Context(name)
        release_recorded(RESUME, LOCK)
        with using_precision(stage.settings.get("precision")), using_device(stage.device_name):
            main(stage, *arguments)
        record |= stage.measured
