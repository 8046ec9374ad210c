"""An HDF5 file with datasets, or a group, for each image.

The Meshed-Memory Transformer's file has `{id}_features` and `{id}_boxes`. DLCT's adds `{id}_size`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.extras import naming_extras
from captioning.base.names import bare
from captioning.vision.imported.entry import SavedArrays, numbers, read_named

SUFFIXES = (".h5", ".hdf5", ".hdf")
SIGNATURE = b"\x89HDF"
FEATURES = "_features"


@contextmanager
def _opened(path: Path, place: object) -> Iterator[Any]:
    with naming_extras():
        import h5py
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise CaptioningError(f"cannot read {place}: {error}") from None


@dataclass(frozen=True)
class Hdf5Member:
    path: Path
    key: str

    def __str__(self) -> str:
        return f"{self.path}, key {self.key}"

    def read(self) -> SavedArrays:
        with _opened(self.path, self) as file:
            member, image = file[self.key], self.key.removesuffix(FEATURES)
            if hasattr(member, "keys"):  # a group
                return read_named(member)
            boxes = size = None
            if f"{image}_boxes" in file:
                boxes = numbers(file[f"{image}_boxes"])
            if f"{image}_size" in file:
                height, width = numbers(file[f"{image}_size"]).ravel().tolist()
                size = width, height
            return SavedArrays(numbers(member), boxes, size)


def list_members(paths: Sequence[Path]) -> dict[str, Hdf5Member]:
    """Each image's dataset or group. Only the names are read."""
    named: dict[str, Hdf5Member] = {}
    for path in paths:
        with _opened(path, path) as file:
            keys = list(file)
        for key in [key for key in keys if key.endswith(FEATURES)] or keys:
            member = Hdf5Member(path, key)
            first = named.setdefault(bare(key.removesuffix(FEATURES)), member)
            require(first is member, f"{first} and {member} are for the same image: keep one")
    return named
