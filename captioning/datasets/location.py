"""Which data set is used, and where its files are."""

from dataclasses import dataclass, field
from pathlib import Path

from captioning.base.downloads import cache_folder
from captioning.base.errors import at_least, fraction, require
from captioning.base.plugins import is_plugin
from captioning.datasets.rows import ReadOptions, TextFiles

DATASETS = ("scenes", "flickr8k", "coco", "own")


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
    dataset: str  # one of DATASETS, or a reader of the user's own as module:Class
    path: str = "data"
    download: bool = False
    scenes: ScenesConfig = field(default_factory=ScenesConfig)
    pictures: bool = True  # false if imported features are used and there are no pictures
    # These are for a user's own data.
    captions: list[str] = field(default_factory=list)  # files; if empty, `path` is searched
    val: float = 0.1  # the fraction of images to draw, if the files do not give this part
    test: float = 0.1
    seed: int = 0
    image_key: str | None = None  # a column, or a dotted path
    caption_key: str | None = None
    text_files: TextFiles | None = None
    # These are for any data set.
    raw: bool = False  # keep markers, Markdown and the like in the captions
    duplicate_similarity: float = 0.995  # thumbnails that correlate above this are copies
    skip_unreadable: bool = False  # leave out unreadable pictures instead of stopping

    def __post_init__(self) -> None:
        require(
            self.dataset in DATASETS or is_plugin(self.dataset),
            f"dataset is {self.dataset}; the choices are {', '.join(DATASETS)}, or a class of your "
            "own, as in my_code.reader:MyReader",
        )
        require(
            self.dataset in ("flickr8k", "coco") or not self.download,
            f"download must be false for {self.dataset}",
        )
        require(
            (self.is_own or self.pictures) and (self.dataset == "own" or not self.captions),
            "captions can be set only if dataset is own, and pictures only if it is own or a reader class",
        )
        require(
            self.dataset == "own" or not (self.reading.has_keys or self.text_files),
            "image_key, caption_key and text_files can be set only if dataset is own",
        )
        fraction(self, "val", "test", "duplicate_similarity")
        require(self.val + self.test < 1, "val and test must add up to less than 1")

    @property
    def is_own(self) -> bool:
        return self.dataset == "own" or is_plugin(self.dataset)

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(self.image_key, self.caption_key, self.raw, self.text_files)

    def user_files(self) -> list[str]:
        """The folder and caption files that `prepare` reads, unless it generates or downloads them."""
        if self.dataset == "scenes" or self.download:
            return []
        root = Path(self.path).absolute()
        elsewhere = [
            file for file in self.captions if not Path(file).absolute().is_relative_to(root)
        ]
        return [self.path, *elsewhere]

    def root(self, generated: Path) -> Path:
        """The folder that the stored file names are relative to."""
        if self.dataset == "scenes":
            return generated
        return cache_folder("datasets", self.dataset) if self.download else Path(self.path)
