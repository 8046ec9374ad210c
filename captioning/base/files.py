"""Atomic file writes, and digests of files and values."""

import hashlib
import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.base.exits import DISK_FULL, FULL


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Delete the scratch files that killed processes on this machine left behind."""
    for file in folder.iterdir():
        writer = file.name.removeprefix(prefix).removesuffix(".partial")
        if file.name.startswith(prefix) and writer.isdecimal():
            try:
                os.kill(int(writer), 0)
            except ProcessLookupError:
                file.unlink(missing_ok=True)
            except PermissionError:
                pass  # the process is alive, and belongs to another user


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write to. If the block succeeds, flush it and rename it to `path`."""
    prefix = f".{path.name}.{platform.node()}."
    scratch = path.with_name(f"{prefix}{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, prefix)
        yield scratch
        _flush(scratch)  # a network disk may not report that it is full until now
        scratch.replace(path)
        with suppress(OSError):  # not every file system can flush a folder
            _flush(path.parent)
    except OSError as error:
        cause = DISK_FULL if error.errno in FULL else error.strerror or error
        raise CaptioningError(f"cannot write {path}: {cause}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def json_text(value: object) -> str:
    return json.dumps(value, indent=1) + "\n"


def write_json(path: Path, value: object) -> None:
    write_text(path, json_text(value))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    """Return a stable hash of any value that can be written as JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
