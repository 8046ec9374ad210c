"""`captioning.Reader`, the base of a user's own data set reader."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from captioning.base.errors import CaptioningError, require
from captioning.base.plugins import plugin_class
from captioning.datasets.caption_files import CaptionFile, collect_rows
from captioning.datasets.rows import CaptionRecord, ReadOptions


class Item(NamedTuple):
    """A picture with its captions. Items that name one picture are joined."""

    file: str | PathLike[str]  # in the data folder
    captions: str | Sequence[str]
    split: str | None = None  # train, val or test; without any, a split is drawn


class Reader(ABC):
    @abstractmethod
    def read(self, folder: Path) -> Iterable[Item]:
        """`folder` is `prepare.path`. Raise `CaptioningError` for a fault that a user can mend."""


def reader_class(name: str) -> type[Reader]:
    found = plugin_class(name, "prepare.dataset")
    if not issubclass(found, Reader):
        raise CaptioningError(
            f"prepare.dataset is {name}, which is no subclass of captioning.Reader"
        )
    require(
        not found.__abstractmethods__, f"prepare.dataset is {name}, which lacks the method read"
    )
    return found


def _rows(name: str, folder: Path) -> Iterator[CaptionRecord]:
    for number, item in enumerate(reader_class(name)().read(folder) or (), 1):
        place = f"{name}, item {number}"
        require(
            isinstance(item, Item) and isinstance(item.file, str | PathLike),
            f"{place}: expected a captioning.Item that names a file, not {item!r:.60}",
        )
        path, said = Path(item.file), item.captions
        file = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        texts = list(said) if isinstance(said, Iterable) and not isinstance(said, str) else [said]
        yield CaptionRecord(place, file, file, texts, item.split)


def read_by_plugin(name: str, folder: Path, options: ReadOptions) -> CaptionFile:
    """As if it were a caption file in the folder, so that it is checked and split as those are."""
    return collect_rows(folder / name, name, _rows(name, folder), options=options)
