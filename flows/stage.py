"""`python -m flows.stage NAME`: run `dvc repro --single-item NAME`, and stop when stdin is closed.

The flow holds the other end of that pipe. So the stage stops if the flow is cancelled, and even if
the flow is killed.

`python -m flows.stage report FOLDER` writes the report to a folder other than the one in dvc.yaml.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dvc.exceptions import ReproductionError
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.utils.fs import remove

from captioning.base.errors import CaptioningError, require
from captioning.base.exits import plain_errors
from flows.graph import dvc_errors

GRACE_SECONDS = 20  # Prefect kills a cancelled flow after 30
STARTING = "Starting the command of {}."  # tells the flow that the result is not a cached one

_stopped = threading.Event()


def _stop_with(flow: int) -> None:
    os.read(flow, 1)
    _stopped.set()
    # Kill the stage's command, and let DVC fail by itself. Killing DVC could leave dvc.lock half
    # written.
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGKILL)


def _announce_command(name: str) -> None:
    """Print STARTING when DVC launches the stage's command.

    DVC's result does not say whether it ran the command or used its run cache. So an audit hook
    watches for a new process that has the variable DVC_STAGE.
    """

    def notice(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen" and (arguments[3] or {}).get("DVC_STAGE") == name:
            print(STARTING.format(name), flush=True)

    sys.addaudithook(notice)


@dvc_errors()
def reproduce(name: str) -> None:
    """Run one stage through DVC, waiting for any other DVC process in the workspace."""
    told = False
    while not _stopped.is_set():
        try:
            with Repo(_wait_for_lock=True) as repo:
                repo.scm_context.quiet = True
                repo.reproduce(name, single_item=True)
            return
        except ReproductionError as error:
            if not isinstance(error.__cause__, LockError):
                raise
        # DVC waits for the repository, but not for a file that another of its processes is using.
        if not told:
            print("Waiting for another DVC process, which is using this stage's files.")
            told = True
        _stopped.wait(2)
    raise CaptioningError("the run was stopped")


def _run_unrecorded(name: str, folder: Path) -> None:
    """Run the stage's command as DVC would if its outputs were in `folder`, but record nothing."""
    with Repo() as repo:
        stage = repo.stage.get_target(name)
        for output in stage.outs:
            remove(folder / Path(output.fs_path).name)
    status = subprocess.call(stage.cmd, shell=True, env=os.environ | {"DVC_STAGE": name})
    require(not status, f"`{stage.cmd}` ended with status {status}")


def main(name: str, folder: str | None = None) -> None:
    flow = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_stop_with, args=[flow], daemon=True).start()
    _announce_command(name)
    with plain_errors(), dvc_errors():
        if folder:
            _run_unrecorded(name, Path(folder))
        else:
            reproduce(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
