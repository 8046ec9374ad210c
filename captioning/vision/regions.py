"""Region extraction. Each picture goes through a recipe once, whichever workspace has it."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa
import torch
from PIL import Image

from captioning.base.devices import pick_device, precision_name
from captioning.base.errors import at_least, require
from captioning.base.files import file_digest
from captioning.base.images import load_batches
from captioning.base.kernels import use_fastest_products
from captioning.base.placement import DeviceName
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.cluster import cluster_address
from captioning.store.extracted import Extracted
from captioning.store.features import Regions, RegionStore, region_rows, shard_name, write_shard
from captioning.store.shards import Job
from captioning.vision.backbone import hub_revision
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
    use_fastest_products()  # a cluster's worker has run no stage script
    return make_extractor(config, pick_device(device) if isinstance(device, str) else device)


def _extract(
    config: RegionsConfig, precision: Precision, extractor: Extractor, paths: Sequence[Path]
) -> Iterator[list[Regions]]:
    for batch in load_batches(paths, extractor.prepare, config.batch_size):
        with using_precision(precision):
            found = extractor(batch)
        yield list(map(with_geometry, found)) if config.geometry else found


def _table(images: list[Regions]) -> pa.Table:
    return pa.Table.from_batches([region_rows(images)])


def _cache(
    config: RegionsConfig,
    device: torch.device | DeviceName,
    depends_on: Sequence[Path],
) -> Extracted:
    """Named by the settings, and the files in `depends_on`. Neither size of batch is part of that."""
    backbone = None  # a detector computes in fp32, and its weights are files or the zoo's
    if config.backend == "grid":
        rounding = precision_name(device, bool(cluster_address()))
        backbone = rounding, hub_revision(config.grid.backbone)
    job = Job(
        name="regions",
        unit="image",
        recipe=[_made_by(config), backbone, sorted(map(file_digest, depends_on))],
        load=partial(_load, config, device),
        compute=partial(_extract, config, PRECISION.get()),
        table=_table,
    )
    return Extracted(job)


def _made_by(config: RegionsConfig) -> dict[str, Any]:
    own = asdict(getattr(config, config.backend))
    return {"backend": config.backend, "geometry": config.geometry, **own}


def extract_regions(
    config: RegionsConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    out: Path,
    depends_on: Sequence[Path] = (),
) -> None:
    """Write the store to `out`. A device given by name is chosen where the work is done."""
    cache, size = _cache(config, device, depends_on), config.shard_size
    cache.fill(paths, digests, size)
    shutil.rmtree(out, ignore_errors=True)
    for index, shard in enumerate(batched(digests, size)):
        path, rows = out / shard_name(index), cache.take(shard)
        write_shard(path, rows, index * size, len(digests), _made_by(config))
    require(
        RegionStore(out).count_without_regions() < len(digests),
        "the detector found no region in any image: check its weights",
    )
