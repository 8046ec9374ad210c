"""Output folders of commands. They must start empty, and are cleaned up if the command fails."""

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
    """Require `folder` to be empty or absent, and restore that state if the block raises an error."""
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
