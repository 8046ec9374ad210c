"""Hash a file or a folder. In a large folder, only the files that have changed are read again."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.base.files import digest, file_digest, write_json
from captioning.base.textfiles import read_json
from captioning.store.layout import DIGESTS

LARGE = 10**7  # bytes


def walk(root: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk` in sorted order, following symbolic links and entering each folder only once."""
    seen = set()
    for parent, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield parent, folders, names


def has_linked_folder(path: Path) -> bool:
    """Whether any subfolder is a symbolic link, which DVC does not look into."""
    return any(
        Path(parent, name).is_symlink() for parent, folders, _ in walk(path) for name in folders
    )


def files_under(path: Path) -> list[Path]:
    """List a file, or the files of a folder, leaving out Python's caches and half-written files."""
    found = (path, *sorted(Path(parent, name) for parent, _, names in walk(path) for name in names))
    return [file for file in found if file.is_file() and file.suffix not in (".pyc", ".partial")]


def path_digest(path: Path) -> str:
    stats = {file: file.stat() for file in files_under(path)}
    stamps = {file: f"{s.st_ino} {s.st_size} {s.st_mtime_ns} {file}" for file, s in stats.items()}
    memo, known = DIGESTS / f"{digest(str(path))}.json", {}
    with suppress(CaptioningError):
        known = read_json(memo)
    if unread := [file for file, stamp in stamps.items() if stamp not in known]:
        with ThreadPoolExecutor() as pool:
            known |= zip(map(stamps.get, unread), pool.map(file_digest, unread), strict=True)
        if sum(stat.st_size for stat in stats.values()) > LARGE:
            write_json(memo, {stamp: known[stamp] for stamp in stamps.values()})
    depth = len(path.parts)
    return digest([["/".join(file.parts[depth:]) or ".", known[s]] for file, s in stamps.items()])
