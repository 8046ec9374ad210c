"""An image backbone's global vector, such as DINOv2's, as the embedding of a picture."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from captioning.vision.embedders.base import Embedder
from captioning.vision.hub_models import hub_revision, save_from_hub

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class HubConfig:
    backbone: str = "facebook/dinov2-small"
    image_size: int = 224


class HubEmbedder(Embedder[HubConfig]):
    Options = HubConfig
    needs = ("pictures", "weights", "gpu")
    seconds_per_picture = 0.13

    def __init__(self, name: str, options: HubConfig) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({options.backbone})"

    @property
    def weights(self) -> str:
        return self.options.backbone

    def revision(self) -> str | None:
        return hub_revision(self.options.backbone)

    def save(self, folder: Path) -> None:
        save_from_hub(self.options.backbone, folder)

    def saved_in(self, folder: Path) -> HubConfig:
        return replace(self.options, backbone=str(folder))

    def load(self, device: torch.device) -> None:
        from captioning.vision.backbone import Backbone

        self.network = Backbone(self.options.backbone, self.options.image_size, device)

    def prepare(self, image: Image.Image) -> torch.Tensor:
        return self.network.prepare(image)

    def images(self, images: list[torch.Tensor]) -> torch.Tensor:
        return self.network(images)[0]
