"""Stored tables. Each carries its kind, a format version and what made it."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from captioning.base.errors import CaptioningError, require
from captioning.base.files import atomic

FORMAT_VERSION = 1
HEADER_KEY = "captioning"

type Header = dict[str, Any]


def make_header(kind: str, made_by: Mapping[str, Any]) -> dict[str, str]:
    header = {"kind": kind, "version": FORMAT_VERSION, "made_by": made_by}
    return {HEADER_KEY: json.dumps(header, sort_keys=True)}


def check_header(text: str | bytes | None, kind: str, path: Path) -> Header:
    """Return what made the artifact, once it is known to be a `kind` that this release reads."""
    try:
        header = json.loads(text or "{}")
    except ValueError as error:
        raise damaged(path, error) from None
    require(header.get("kind") == kind, f"{path} is not one of this project's {kind} files")
    require(
        header["version"] <= FORMAT_VERSION,
        f"{path} has format version {header['version']}, and this release reads up to "
        f"{FORMAT_VERSION}: upgrade captioning",
    )
    made_by: Header = header["made_by"]
    return made_by


def schema_header(schema: pa.Schema, kind: str, path: Path) -> Header:
    return check_header((schema.metadata or {}).get(HEADER_KEY.encode()), kind, path)


def damaged(path: Path, cause: Exception) -> CaptioningError:
    # DVC links an output to its cache, and trusts a read-only cached file unread, so it would
    # bring the damage back for ever. It checks a file that is writable and newer.
    with suppress(OSError):
        found = path.stat()
        if stat.S_IMODE(found.st_mode) == 0o444 and (found.st_nlink > 1 or path.is_symlink()):
            path.chmod(0o644)
            os.utime(path)
    return CaptioningError(
        f"{path} is damaged or cut short: {cause}\nIf a stage made it, `dvc repro` makes it again."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise CaptioningError(f"{path} is missing: run `dvc repro`") from None
    except PermissionError:
        raise CaptioningError(f"cannot read {path}: permission denied") from None
    except MemoryError:
        raise CaptioningError(f"there is not enough memory to read {path}") from None
    except (pa.ArrowException, OSError) as error:
        raise damaged(path, error) from None


def write_table(path: Path, table: pa.Table, kind: str, made_by: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        pq.write_table(table.replace_schema_metadata(make_header(kind, made_by)), scratch)


def read_table(path: Path, kind: str) -> tuple[pa.Table, Header]:
    with reading(path):
        table = pq.ParquetFile(path).read()
    return table, schema_header(table.schema, kind, path)


def read_header(path: Path, kind: str) -> Header:
    with reading(path):
        return schema_header(pq.read_schema(path), kind, path)
