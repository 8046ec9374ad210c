"""Resume state outlives its stage, until DVC has recorded the stage in dvc.lock.

DVC hashes and copies an output after the stage has ended. If it is killed then, the next run
deletes the output, and only the resume state saves the work.
"""

import shutil
from contextlib import suppress
from pathlib import Path

MARKER = "finished"


def keep_until_recorded(resume: Path) -> None:
    """Call this last in a stage."""
    resume.mkdir(parents=True, exist_ok=True)
    (resume / MARKER).touch()


def release_recorded(root: Path, lock: Path) -> None:
    """Remove the state of each stage that finished before `lock` was last written.

    Every stage does this first, so one that is forced to run again starts afresh.
    """
    for marker in list(root.rglob(MARKER)):
        with suppress(OSError):  # there is no lock yet, or another stage has just removed this
            if marker.stat().st_mtime_ns < lock.stat().st_mtime_ns:
                shutil.rmtree(marker.parent)
