"""A folder that a command fills: nothing in it is written over, and a fault leaves none of it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from captioning.base.errors import require


def require_empty(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} exists and is not an empty folder",
    )


@contextmanager
def undone_on_fault(folder: Path) -> Iterator[None]:
    require_empty(folder)
    was_there = folder.exists()
    try:
        yield
    except BaseException:
        for path in list(folder.iterdir()) if folder.is_dir() else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if folder.is_dir() and not was_there:
            folder.rmdir()
        raise
