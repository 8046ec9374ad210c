"""Extract region features with the chosen extractor, through the user's cache of features."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from captioning.base.devices import pick_device, precision_name
from captioning.base.errors import CaptioningError, require
from captioning.base.files import file_digest
from captioning.base.images import load_batches
from captioning.base.kernels import use_fastest_products
from captioning.base.placement import DeviceName
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.cluster import cluster_address
from captioning.store.extracted import Extracted
from captioning.store.features import Regions, RegionStore, region_rows, shard_name, write_shard
from captioning.store.shards import Job
from captioning.vision.extractors.base import Extractor
from captioning.vision.extractors.registry import RegionsConfig


def make_extractor(config: RegionsConfig, device: torch.device) -> Extractor[Any]:
    if not isinstance(config.part, Extractor):
        raise CaptioningError(f"{config.part.features_name} cannot be computed from pictures")
    return config.part.loaded(device)


def with_geometry(regions: Regions) -> Regions:
    """Append each box's corners, width and height, which pooled features barely encode."""
    boxes = regions.boxes
    geometry = np.concatenate([boxes * 2 - 1, (boxes[:, 2:] - boxes[:, :2]) * 4], 1)
    return replace(regions, features=np.concatenate([regions.features, geometry], 1))


def _load(config: RegionsConfig, device: torch.device | DeviceName) -> Extractor[Any]:
    use_fastest_products()  # stage scripts do this, but a cluster's worker runs none
    return make_extractor(config, pick_device(device) if isinstance(device, str) else device)


def _extract(
    config: RegionsConfig, precision: Precision, extractor: Extractor[Any], paths: Sequence[Path]
) -> Iterator[list[Regions]]:
    for batch in load_batches(paths, extractor.prepare, config.batch_size):
        with using_precision(precision):
            found = extractor.extract(batch)
        yield list(map(with_geometry, found)) if config.geometry else found


def _table(images: list[Regions]) -> pa.Table:
    return pa.Table.from_batches([region_rows(images)])


def _cache(
    config: RegionsConfig,
    device: torch.device | DeviceName,
    depends_on: Sequence[Path],
) -> Extracted:
    """The cache's key has the settings and the files in `depends_on`, but no batch or shard size."""
    weights: object = config.part.revision()
    if "precision" in config.part.needs:
        weights = precision_name(device, bool(cluster_address())), weights
    job = Job(
        name="regions",
        unit="image",
        recipe=[config.made_by("geometry"), weights, sorted(map(file_digest, depends_on))],
        load=partial(_load, config, device),
        compute=partial(_extract, config, PRECISION.get()),
        table=_table,
    )
    return Extracted(job)


def extract_regions(
    config: RegionsConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    out: Path,
    depends_on: Sequence[Path] = (),
) -> None:
    """Write the region store to `out`. A device name is resolved on the machine that extracts."""
    cache, size = _cache(config, device, depends_on), config.shard_size
    cache.fill(paths, digests, size)
    shutil.rmtree(out, ignore_errors=True)
    for index, shard in enumerate(batched(digests, size)):
        path, rows = out / shard_name(index), cache.take(shard)
        write_shard(path, rows, index * size, len(digests), config.made_by("geometry"))
    require(
        RegionStore(out).count_without_regions() < len(digests),
        "the detector found no region in any image: check its weights",
    )
