"""Stored tables. Each carries its kind, a format version and what made it."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from captioning.errors import CaptioningError, require

FORMAT_VERSION = 1
HEADER_KEY = "captioning"

type Header = dict[str, Any]


def make_header(kind: str, made_by: Mapping[str, Any]) -> dict[str, str]:
    header = {"kind": kind, "version": FORMAT_VERSION, "made_by": made_by}
    return {HEADER_KEY: json.dumps(header, sort_keys=True)}


def check_header(text: str | bytes | None, kind: str, path: Path) -> Header:
    """Return what made the artifact, once it is known to be a `kind` that this release reads."""
    header = json.loads(text or "{}")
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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise CaptioningError(f"{path} is missing: run `dvc repro`") from None
    except (pa.ArrowException, OSError) as error:
        raise CaptioningError(f"{path} is damaged or cut short: {error}") from None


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


def write_json(path: Path, value: object) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def mark_unused(folder: Path) -> None:
    """For an output that the profile does not need: DVC warns of an empty folder at every turn."""
    write_json(folder / "unused.json", {})


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    """A stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
