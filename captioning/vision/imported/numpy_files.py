"""One .npy or .npz file for each image."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captioning.base.errors import CaptioningError, require
from captioning.base.names import bare
from captioning.vision.imported.entry import MAX_VALUES, SavedArrays, numbers, read_named

SUFFIXES = (".npz", ".npy")
_FAULTS = (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class ArrayFile:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def read(self) -> SavedArrays:
        try:
            found = np.load(self.path, mmap_mode="r", allow_pickle=False)
            if not isinstance(found, np.lib.npyio.NpzFile):
                return SavedArrays(numbers(found))
            with found as archive:
                assert archive.zip is not None
                size = max((member.file_size for member in archive.zip.infolist()), default=0)
                require(size <= 8 * MAX_VALUES, f"the limit is {MAX_VALUES:,} values for one image")
                return read_named(archive)
        except _FAULTS as error:
            cause = str(error)
            # NumPy takes any other file for a pickle, and advises loading it unsafely.
            if "pickle" in cause or "Python objects" in cause:
                cause = "it is no plain array, and pickles are refused: save arrays of numbers"
            raise CaptioningError(f"cannot read {self}: {cause}") from None


def list_arrays(files: Sequence[Path]) -> dict[str, ArrayFile]:
    """The NumPy files among `files`, by image."""
    named: dict[str, ArrayFile] = {}
    for file in files:
        if file.suffix.lower() in SUFFIXES:
            first = named.setdefault(bare(file.stem), ArrayFile(file)).path
            require(first == file, f"{first} and {file} are for the same image: name one folder")
    return named
