"""The cache of extracted features, which all of a user's workspaces share.

Each extraction recipe has a folder of Arrow files. A file has one row per picture, and lists the
digests of those pictures. Files are written atomically and never changed, so several workspaces can
use the folder at once, and a killed process loses at most one file.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
from tqdm import tqdm

from captioning.base.downloads import cache_or_scratch
from captioning.base.errors import require
from captioning.base.files import digest
from captioning.store.shards import Job, Shard, run_shards


def extracted_folder() -> Path:
    return cache_or_scratch("extracted")


def extracted_bytes() -> int:
    return sum(file.stat().st_size for file in extracted_folder().glob("*/*.arrow"))


def clear_extracted() -> None:
    shutil.rmtree(extracted_folder())


class Extracted:
    """The cached results of one extraction job, looked up by a picture's digest."""

    def __init__(self, job: Job[Any, Any]) -> None:
        self.job, self.folder = job, extracted_folder() / f"{job.name}-{digest(job.recipe)}"
        self._rows: dict[str, tuple[pa.Table, int]] = {}
        self._read()

    def _read(self) -> None:
        for path in sorted(self.folder.glob("*.arrow")):
            # Skip a damaged file, so its pictures are extracted again.
            with suppress(pa.ArrowException, OSError):
                table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
                for row, name in enumerate(table.schema.metadata[b"pictures"].decode().split()):
                    self._rows.setdefault(name, (table, row))

    def __contains__(self, picture: str) -> bool:
        return picture in self._rows

    def fill(
        self, paths: Sequence[Path] | Sequence[str], digests: Sequence[str], size: int
    ) -> None:
        """Extract the pictures that are not cached yet, writing `size` of them to each file.

        If all are cached, the model is not loaded.
        """
        pictures = dict(zip(digests, paths, strict=True))
        missing = [name for name in pictures if name not in self._rows]
        if kept := len(pictures) - len(missing):
            tqdm.write(
                f"{self.job.name}: {kept:,} of {len(pictures):,} {self.job.unit}s are in the cache"
            )
        shards = [
            Shard(
                self.folder / f"{digest(names)}.arrow",
                [pictures[name] for name in names],
                {"pictures": " ".join(names)},
            )
            for names in batched(missing, size)
        ]
        run_shards(self.job, shards, len(pictures))
        self._read()
        require(
            self._rows.keys() >= pictures.keys(),
            f"{self.folder} lacks features that were just extracted: it was cleared, or a worker "
            "does not share it",
        )

    def take(self, digests: Sequence[str]) -> pa.RecordBatch:
        rows = (table.slice(row, 1) for table, row in map(self._rows.__getitem__, digests))
        return pa.concat_batches([batch for row in rows for batch in row.to_batches()])
