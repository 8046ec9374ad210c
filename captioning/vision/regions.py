"""Region extraction, shard by shard. Finished shards outlive a failed run."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from captioning.artifacts import digest, file_digest
from captioning.data.features import Regions, shard_name, write_shard
from captioning.errors import at_least
from captioning.vision.detector import DetectorConfig, DetectorExtractor
from captioning.vision.grid import GridConfig, GridExtractor
from captioning.vision.images import load_batches


@dataclass(frozen=True)
class RegionsConfig:
    backend: Literal["detectron2", "grid"]
    detectron2: DetectorConfig = field(default_factory=DetectorConfig)
    grid: GridConfig = field(default_factory=GridConfig)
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


def extract_regions(
    config: RegionsConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device,
    out: Path,
    resume: Path,
    depends_on: Sequence[Path] = (),
) -> None:
    """Write the store to `out`.

    Shards wait in `resume`, named by the settings, the code, their images and `depends_on`.
    """
    made_by = {
        "backend": config.backend,
        "geometry": config.geometry,
        **asdict(getattr(config, config.backend)),
    }
    sources = [*Path(__file__).parent.glob("*.py"), *depends_on]
    recipe = [made_by, sorted(map(file_digest, sources)), len(paths)]
    extractor = make_extractor(config, device)
    shards = []
    with tqdm(total=len(paths), desc="regions", unit="image", mininterval=2) as progress:
        for first in range(0, len(paths), config.shard_size):
            part = slice(first, first + config.shard_size)
            shards.append(resume / f"{digest([recipe, first, digests[part]])}.arrow")
            if shards[-1].exists():
                progress.update(len(paths[part]))
                continue
            regions: list[Regions] = []
            for batch in load_batches(paths[part], extractor.prepare, config.batch_size):
                regions += (
                    map(with_geometry, extractor(batch)) if config.geometry else extractor(batch)
                )
                progress.update(len(batch))
            write_shard(shards[-1], regions, first, len(paths), made_by)
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    for index, shard in enumerate(shards):
        shutil.move(shard, out / shard_name(index))
    shutil.rmtree(resume)
