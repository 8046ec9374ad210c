"""Region extraction, shard by shard. Finished shards outlive a failed run."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import torch
from PIL import Image

from captioning.base.devices import DeviceName, pick_device
from captioning.base.errors import at_least
from captioning.base.files import atomic, file_digest
from captioning.base.images import load_batches
from captioning.store.features import Regions, shard_name, write_shard
from captioning.store.leftovers import keep_until_stored
from captioning.store.shards import Job, make_shards
from captioning.vision.detector import DetectorConfig, DetectorExtractor
from captioning.vision.grid import GridConfig, GridExtractor
from captioning.vision.imported import ImportedConfig


@dataclass(frozen=True)
class RegionsConfig:
    backend: Literal["detectron2", "grid", "imported"]
    detectron2: DetectorConfig = field(default_factory=DetectorConfig)
    grid: GridConfig = field(default_factory=GridConfig)
    imported: ImportedConfig = field(default_factory=ImportedConfig)
    geometry: bool = False
    batch_size: int = 16
    shard_size: int = 1024

    def __post_init__(self) -> None:
        at_least(1, self, "batch_size", "shard_size")


class Extractor(Protocol):
    def prepare(self, image: Image.Image) -> Any: ...

    def __call__(self, images: list[Any]) -> list[Regions]: ...


def make_extractor(config: RegionsConfig, device: torch.device) -> Extractor:
    if config.backend == "grid":
        return GridExtractor(config.grid, device)
    return DetectorExtractor(config.detectron2, device)


def with_geometry(regions: Regions) -> Regions:
    """Append each box's corners, width and height: pooled features say little about them."""
    boxes = regions.boxes
    geometry = np.concatenate([boxes * 2 - 1, (boxes[:, 2:] - boxes[:, :2]) * 4], 1)
    return replace(regions, features=np.concatenate([regions.features, geometry], 1))


def _load(config: RegionsConfig, device: torch.device | DeviceName) -> Extractor:
    return make_extractor(config, pick_device(device) if isinstance(device, str) else device)


def _extract(
    config: RegionsConfig, extractor: Extractor, paths: Sequence[Path]
) -> Iterator[list[Regions]]:
    for batch in load_batches(paths, extractor.prepare, config.batch_size):
        found = extractor(batch)
        yield list(map(with_geometry, found)) if config.geometry else found


def extract_regions(
    config: RegionsConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    out: Path,
    resume: Path,
    depends_on: Sequence[Path] = (),
) -> None:
    """Write the store to `out`. A device given by name is chosen where the work is done.

    Shards wait in `resume`, named by the settings, their images and the files in `depends_on`.
    """
    made_by = {
        "backend": config.backend,
        "geometry": config.geometry,
        **asdict(getattr(config, config.backend)),
    }
    job = Job(
        name="regions",
        unit="image",
        recipe=[made_by, config.batch_size, sorted(map(file_digest, depends_on)), len(paths)],
        load=partial(_load, config, device),
        compute=partial(_extract, config),
        write=partial(write_shard, total=len(paths), made_by=made_by),
    )
    shards = make_shards(job, paths, digests, config.shard_size, resume)
    shutil.rmtree(out, ignore_errors=True)
    for index, shard in enumerate(shards):
        with atomic(out / shard_name(index)) as scratch:
            try:
                scratch.hardlink_to(shard)
            except OSError:  # a file system without links
                shutil.copyfile(shard, scratch)
    keep_until_stored(resume, out / shard_name(0))
