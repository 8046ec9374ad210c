"""The pictures that a user names: files, folders, or Pillow's images."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from captioning.base.errors import CaptioningError, require
from captioning.base.files import file_digest
from captioning.base.images import as_rgb, check_size, load_image
from captioning.base.names import is_picture, warn_of_other_formats
from captioning.datasets.folders import Folder

type Given = str | os.PathLike[str] | Image.Image


@dataclass(frozen=True)
class Picture:
    source: Path | Image.Image

    def load(self) -> tuple[Image.Image, str]:
        """The image and its digest. As in the pipeline, the digest selects the entity predictor's fold."""
        if isinstance(self.source, Path):
            return load_image(self.source), file_digest(self.source)
        check_size(self.source)
        image = as_rgb(ImageOps.exif_transpose(self.source))
        return image, hashlib.sha256(image.tobytes()).hexdigest()


def list_pictures(given: Given | Iterable[Given]) -> list[Picture]:
    """A folder stands for the pictures in and below it, in the order of their paths."""
    found: list[Path | Image.Image] = []
    for item in [given] if isinstance(given, str | os.PathLike | Image.Image) else given:
        if isinstance(item, Image.Image):
            found.append(item)
        elif not isinstance(item, str | os.PathLike):
            raise CaptioningError(f"expected a path or a Pillow image, not {type(item).__name__}")
        elif (path := Path(item)).is_dir():
            files = Folder(path).files()
            warn_of_other_formats(files, path)
            names = list(filter(is_picture, files))
            require(names, f"there is no picture under {path}")
            found += (path / name for name in names)
        else:
            require(path.exists(), f"{path} does not exist")
            found.append(path)
    return list(map(Picture, found))
