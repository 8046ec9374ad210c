"""What region extractors and whole-image embedders have in common."""

from pathlib import Path
from typing import Any

from PIL import Image

from captioning.base.parts import ConfiguredPart, Need


class ImagePart[O](ConfiguredPart[O]):
    needs: tuple[Need, ...] = ("pictures", "gpu")
    # CPU seconds for one picture, for the forecast of a run. None means that it was not measured.
    seconds_per_picture: float | None = None

    def prepare(self, image: Image.Image) -> Any:
        """Turn an RGB picture into the network's input. Several threads call this at once."""
        return image

    def revision(self) -> str | None:
        """Identify the weights for the cache of features, if their name may later mean others."""
        return None

    def save(self, folder: Path) -> None:
        """Write the pretrained weights into an export. Only called if `needs` has "weights"."""

    def saved_in(self, folder: Path) -> O:
        """Return the settings that load the weights which `save` wrote to `folder`."""
        return self.options
