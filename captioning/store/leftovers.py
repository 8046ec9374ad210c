"""Keep a finished stage's resume state until DVC has recorded the stage in dvc.lock.

DVC hashes and copies the outputs after a stage ends. If it is killed while doing so, the next run
deletes those outputs, and the work survives only in the resume state.
"""

import shutil
from contextlib import suppress
from pathlib import Path

MARKER = "finished"


def keep_until_recorded(resume: Path) -> None:
    """Mark a stage's resume state as finished, so that it can be deleted later. Call this last."""
    resume.mkdir(parents=True, exist_ok=True)
    (resume / MARKER).touch()


def release_recorded(root: Path, lock: Path) -> None:
    """Delete the resume state of each stage that finished before `lock` was last written.

    Every stage calls this first, so a stage that is forced to rerun starts from scratch.
    """
    for marker in list(root.rglob(MARKER)):
        with suppress(OSError):  # there is no lock yet, or another stage has just removed this
            if marker.stat().st_mtime_ns < lock.stat().st_mtime_ns:
                shutil.rmtree(marker.parent)
