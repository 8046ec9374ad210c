"""Writing imported features to the region store, a shard at a time."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from tqdm import tqdm

from captioning.base.files import digest
from captioning.store.features import Regions, shard_name, write_shard
from captioning.store.leftovers import keep_until_recorded
from captioning.vision.imported.config import ImportedConfig
from captioning.vision.imported.formats import files_at
from captioning.vision.imported.sources import FeatureFiles, FeatureReader, ImageFeatures


def _write_shards(
    sources: Sequence[ImageFeatures],
    folder: Path,
    size: int,
    geometry: Callable[[Regions], Regions] | None,
    made_by: Mapping[str, Any],
) -> list[Path]:
    """Write the shards that the folder lacks, with one in memory at a time."""
    read = FeatureReader(sources, needs_boxes=geometry is not None)
    shards = {at: folder / shard_name(at // size) for at in range(0, len(sources), size)}
    waiting = [at for at, path in shards.items() if not _is_whole(path)]
    if kept := len(shards) - len(waiting):
        tqdm.write(f"regions: {kept} of {len(shards)} shards are kept from an earlier run")
    done = len(sources) - sum(len(sources[at : at + size]) for at in waiting)
    with tqdm(None, "regions", len(sources), initial=done, unit="image", mininterval=2) as progress:
        for at in waiting:
            images = list(map(read, sources[at : at + size]))
            images = list(map(geometry, images)) if geometry else images
            write_shard(shards[at], images, at, len(sources), made_by)
            progress.update(len(images))
    return list(shards.values())


def _is_whole(shard: Path) -> bool:
    try:
        return bool(pa.ipc.open_file(pa.memory_map(str(shard))).num_record_batches)
    except (pa.ArrowException, OSError):
        return False


def _stamps(config: ImportedConfig) -> list[tuple[str, int, int]]:
    named = (Path(name) for name in (config.path, config.boxes, config.index) if name)
    found = ((str(file), file.stat()) for path in named for file in files_at(path))
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]


def import_regions(
    config: ImportedConfig,
    ids: Sequence[str],
    pictures: Sequence[Path],
    out: Path,
    shard_size: int,
    geometry: Callable[[Regions], Regions] | None = None,
    resume: Path | None = None,
    depends_on: object = None,
) -> None:
    """Write the store to `out`. The pictures need not exist.

    Finished shards are kept in `resume`. A later run reuses them if the settings, `depends_on`, and
    the files' sizes and times are unchanged.
    """
    made_by = {"backend": "imported", "geometry": geometry is not None, **asdict(config)}
    name = digest([made_by, list(ids), shard_size, _stamps(config), depends_on])
    del made_by["channels"]  # so that setting it retrains nothing if the regions stay the same
    out.parent.mkdir(parents=True, exist_ok=True)
    with nullcontext(resume) if resume else TemporaryDirectory(prefix=".", dir=out.parent) as kept:
        work = Path(kept, name)
        for stale in set(Path(kept).glob("*/")) - {work}:
            shutil.rmtree(stale)
        sources = FeatureFiles(config).match(ids, pictures)
        shards = _write_shards(sources, work, shard_size, geometry, made_by)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        for shard in shards:
            try:
                (out / shard.name).hardlink_to(shard)
            except OSError:  # a file system without links
                shutil.move(shard, out)
        keep_until_recorded(work)
