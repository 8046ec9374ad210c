"""The parts that `regions.backend` can name, and the `regions` section of params.yaml."""

from dataclasses import dataclass
from typing import Any

from captioning.base.errors import at_least
from captioning.base.parts import BackendConfig, Registry
from captioning.vision.extractors.base import RegionSource

EXTRACTORS = Registry[RegionSource[Any]](
    {
        "detectron2": "captioning.vision.extractors.detector:DetectorExtractor",
        "grid": "captioning.vision.extractors.grid:GridExtractor",
        "hub_boxes": "captioning.vision.extractors.hub_boxes:HubBoxesExtractor",
        "imported": "captioning.vision.extractors.from_files:FileImporter",
    },
    plugin_base="captioning.Extractor",
)


@dataclass(frozen=True)
class RegionsConfig(BackendConfig[RegionSource[Any]], section="regions", registry=EXTRACTORS):
    geometry: bool = False  # append each box's position and size to its features
    batch_size: int = 16
    shard_size: int = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(1, self, "batch_size", "shard_size")
