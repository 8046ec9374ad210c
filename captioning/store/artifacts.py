"""Read and write Parquet tables. Each has a header with its kind, format version and provenance."""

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
    """Check that a header is of this `kind` and of a readable version. Return its `made_by` record."""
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
    """Return the error for a damaged artifact, and make DVC notice the damage."""
    # An output is a link into DVC's cache, and DVC does not re-hash a read-only cached file. It
    # would keep restoring the damaged copy. Making the file writable and newer forces a check.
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
    """Turn an error in reading an artifact into a message that says what to do."""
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
