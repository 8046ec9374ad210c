"""Which data set is used, and where its files are."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from captioning.downloads import cache_folder
from captioning.errors import at_least, require


@dataclass(frozen=True)
class ScenesConfig:
    images: int = 1200
    detector_images: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        at_least(20, self, "images")
        at_least(1, self, "detector_images")


@dataclass(frozen=True)
class PrepareConfig:
    dataset: Literal["scenes", "flickr8k", "coco"]
    path: str = "data"
    download: bool = False
    scenes: ScenesConfig = field(default_factory=ScenesConfig)

    def __post_init__(self) -> None:
        require(self.dataset != "scenes" or not self.download, "download must be false for scenes")

    def root(self, generated: Path) -> Path:
        """The folder that the stored file names are relative to."""
        if self.dataset == "scenes":
            return generated
        return cache_folder("datasets", self.dataset) if self.download else Path(self.path)
