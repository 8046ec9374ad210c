"""The base classes of the parts that `embed.backend` names."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captioning.vision.extractors.base import RegionSource
from captioning.vision.image_part import ImagePart

if TYPE_CHECKING:
    from torch import Tensor

type TokenLimit = tuple[int, Callable[[str], bool]]  # the limit, and a test of whether a text fits


class Embedder[O](ImagePart[O]):
    """Gives one vector for each picture. Plug-ins subclass this as `captioning.Embedder`."""

    @abstractmethod
    def images(self, images: list[Any]) -> Tensor:
        """Return a tensor [images, width]. `images` are the results of `prepare`."""


class TextEmbedder[O](Embedder[O]):
    """An image-text encoder, which embeds texts in the same space as pictures."""

    closed = False  # it was trained on other captions
    texts_at_once = 32

    @abstractmethod
    def texts(self, texts: Sequence[str]) -> Tensor:
        """Return unit vectors [texts, width]."""

    @abstractmethod
    def token_limit(self) -> TokenLimit:
        """Load only the tokenizer, and tell how long a text the encoder reads."""


class SharingEmbedder[O](TextEmbedder[O]):
    """An encoder that the region extractor may already run. Then no picture is encoded twice."""

    def is_run_by(self, extractor: RegionSource[Any]) -> bool:
        return extractor.dual_encoder == self.weights

    @abstractmethod
    def load_from(self, extractor: RegionSource[Any]) -> None:
        """Use the loaded extractor's network, in place of calling `load`."""

    @abstractmethod
    def from_regions(self, first_regions: Tensor) -> Tensor:
        """Compute the pictures' vectors from the features of each picture's first region."""

    @abstractmethod
    def save_text_side(self, folder: Path) -> None:
        """Add the files needed for texts to the folder in which the extractor saved the network."""
