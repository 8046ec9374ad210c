"""`captioning.Reader`, the base class for a user's own data set reader."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from captioning.base.errors import CaptioningError, require
from captioning.base.plugins import plugin_class
from captioning.datasets.caption_files import CaptionFile, group_by_image
from captioning.datasets.formats.opened import OpenedFile
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.rows import ReadOptions, Row, captioned_row


class Item(NamedTuple):
    """A picture with its captions. Items that name the same picture are joined."""

    file: str | PathLike[str]  # the picture's path in the data folder
    captions: str | Sequence[str]
    split: str | None = None  # train, val or test; if no item has a split, one is drawn


class Reader(ABC):
    @abstractmethod
    def read(self, folder: Path) -> Iterable[Item]:
        """`folder` is `prepare.path`. Raise `CaptioningError` for a fault that the user can fix."""


def reader_class(name: str) -> type[Reader]:
    found = plugin_class(name, "prepare.dataset")
    if not issubclass(found, Reader):
        raise CaptioningError(
            f"prepare.dataset is {name}, which is not a subclass of captioning.Reader"
        )
    require(
        not found.__abstractmethods__, f"prepare.dataset is {name}, which lacks the method read"
    )
    return found


def _rows(name: str, folder: Path) -> Iterator[Row]:
    for number, item in enumerate(reader_class(name)().read(folder) or (), 1):
        place = f"{name}, item {number}"
        require(
            isinstance(item, Item) and isinstance(item.file, str | PathLike),
            f"{place}: expected a captioning.Item that names a file, not {item!r:.60}",
        )
        path, said = Path(item.file), item.captions
        file = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        texts = list(said) if isinstance(said, Iterable) and not isinstance(said, str) else [said]
        yield captioned_row(place, file, texts, split=item.split)


def read_by_plugin(name: str, folder: Path, options: ReadOptions) -> CaptionFile:
    """Treat the reader's items as a caption file, so that they are checked and split alike."""
    return group_by_image(
        folder / name, OpenedFile(name, _rows(name, folder), KeyChooser()), options
    )
