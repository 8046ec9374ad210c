"""The digest of a file or a folder. A large one is read again only once it has been written to."""

from contextlib import suppress
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.base.files import digest, file_digest, write_json
from captioning.base.textfiles import read_json
from captioning.store.layout import DIGESTS

LARGE = 10**7  # bytes


def files_under(path: Path) -> list[Path]:
    """A file itself, or a folder's files without Python's caches and half-written ones."""
    found = (path, *sorted(path.rglob("*")))
    return [file for file in found if file.is_file() and file.suffix not in (".pyc", ".partial")]


def path_digest(path: Path) -> str:
    stats = {file: file.stat() for file in files_under(path)}
    stamp = digest([[str(file), s.st_ino, s.st_size, s.st_mtime_ns] for file, s in stats.items()])
    memo = DIGESTS / f"{digest(str(path))}.json"
    with suppress(CaptioningError, KeyError):
        return str(read_json(memo)[stamp])
    found = digest([[file.relative_to(path).as_posix(), file_digest(file)] for file in stats])
    if sum(stat.st_size for stat in stats.values()) > LARGE:
        write_json(memo, {stamp: found})
    return found
