"""Run a job in shards, in this process or on a cluster. Finished shards survive a failed run."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from tqdm import tqdm

from captioning.base.files import atomic, digest
from captioning.store.artifacts import reading
from captioning.store.cluster import cluster_address, run_on_cluster


@dataclass(frozen=True)
class Shard:
    path: Path
    items: Sequence[Any]
    note: dict[str, str] | None = None  # stored in the file's metadata


@dataclass(frozen=True)
class Job[Tool, Row]:
    """Work that turns each item into a table row, using a tool (such as a model) that is loaded once.

    Its functions are sent to a cluster's workers, so they must be picklable.
    """

    name: str
    unit: str
    recipe: object  # everything besides the items that determines a shard's contents
    load: Callable[[], Tool]
    # Yields batches of rows, with one row per item.
    compute: Callable[[Tool, Sequence[Any]], Iterable[list[Row]]]
    table: Callable[[list[Row]], pa.Table]

    def run(self, tool: Tool, shard: Shard, advance: Callable[[int], object] = int) -> None:
        rows: list[Row] = []
        for batch in self.compute(tool, shard.items):
            rows += batch
            advance(len(batch))
        write_rows(shard.path, self.table(rows).replace_schema_metadata(shard.note))


def write_rows(path: Path, table: pa.Table) -> None:
    with atomic(path) as scratch, pa.ipc.new_file(scratch, table.schema) as writer:
        writer.write_table(table)


def _read(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def read_rows(shards: Sequence[Path]) -> pa.Table:
    tables = []
    for path in shards:
        with reading(path):
            tables.append(_read(path))
    return pa.concat_tables(tables)


def _is_whole(shard: Shard) -> bool:
    try:
        return len(_read(shard.path)) == len(shard.items)
    except (pa.ArrowException, OSError):
        return False


def make_shards[Tool](
    job: Job[Tool, Any],
    items: Sequence[Any],
    names: Sequence[str],
    size: int,
    resume: Path,
    tool: Tool | None = None,
) -> list[Path]:
    """Compute the shards that are missing from the folder `resume`, and return all paths in order.

    `names` identify the items' contents, so that a changed item invalidates its shard. Pass `tool`
    if the result of `job.load` is already at hand.
    """
    shards = [
        Shard(
            resume / f"{digest([job.recipe, first, names[first : first + size]])}.arrow",
            items[first : first + size],
        )
        for first in range(0, len(items), size)
    ]
    resume.mkdir(parents=True, exist_ok=True)
    for stale in set(resume.iterdir()) - {shard.path for shard in shards}:
        shutil.rmtree(stale) if stale.is_dir() else stale.unlink(missing_ok=True)
    waiting = [shard for shard in shards if not _is_whole(shard)]
    if kept := len(shards) - len(waiting):
        tqdm.write(f"{job.name}: {kept} of {len(shards)} shards are kept from an earlier run")
    run_shards(job, waiting, len(items), tool)
    return [shard.path for shard in shards]


def run_shards[Tool](
    job: Job[Tool, Any], waiting: Sequence[Shard], total: int, tool: Tool | None = None
) -> None:
    """Compute the `waiting` shards. `total` is for the progress bar, and includes finished items."""
    if not waiting:
        return
    # Load here even when using a cluster, so that weights are downloaded once and not by each
    # worker.
    tool = job.load() if tool is None else tool
    done = total - sum(len(shard.items) for shard in waiting)
    with tqdm(total=total, initial=done, desc=job.name, unit=job.unit, mininterval=2) as progress:
        if address := cluster_address():
            del tool
            for shard in run_on_cluster(address, job, waiting):
                progress.update(len(shard.items))
        else:
            for shard in waiting:
                job.run(tool, shard, progress.update)
