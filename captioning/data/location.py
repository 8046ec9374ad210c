"""Which data set is used, and where its files are."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from captioning.downloads import cache_folder
from captioning.errors import at_least, fraction, require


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
    dataset: Literal["scenes", "flickr8k", "coco", "own"]
    path: str = "data"
    download: bool = False
    scenes: ScenesConfig = field(default_factory=ScenesConfig)
    pictures: bool = True  # false where imported features stand in for them
    # The rest is for `own`.
    captions: list[str] = field(default_factory=list)  # if empty, those found under `path`
    val: float = 0.1  # shares of the images, for a part that the files do not give
    test: float = 0.1
    seed: int = 0
    duplicate_similarity: float = 0.995

    def __post_init__(self) -> None:
        require(
            self.dataset in ("flickr8k", "coco") or not self.download,
            f"download must be false for {self.dataset}",
        )
        require(
            self.dataset == "own" or (self.pictures and not self.captions),
            "captions and pictures can be set only if dataset is own",
        )
        fraction(self, "val", "test", "duplicate_similarity")
        require(self.val + self.test < 1, "val and test must add up to less than 1")

    def captions_elsewhere(self) -> list[str]:
        """The caption files that DVC does not see by watching `path`."""
        root = Path(self.path).absolute()
        return [file for file in self.captions if not Path(file).absolute().is_relative_to(root)]

    def root(self, generated: Path) -> Path:
        """The folder that the stored file names are relative to."""
        if self.dataset == "scenes":
            return generated
        return cache_folder("datasets", self.dataset) if self.download else Path(self.path)
