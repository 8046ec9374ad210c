"""The settings under `regions.imported`."""

from dataclasses import dataclass
from typing import Literal

type Channels = Literal["first", "last"]


@dataclass(frozen=True)
class ImportedConfig:
    path: str = "data/features"  # a TSV or HDF5 file, or a folder of those or of .npz or .npy files
    boxes: str | None = None  # a folder of .npy files, one for each image
    index: str | None = None  # a JSON file that gives each image's id, file name and size
    channels: Channels | None = None  # an array's channel axis, if its shape does not show it
