"""What the extractors share that pool their regions from a pretrained backbone's feature map."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioning.base.errors import at_least
from captioning.vision.extractors.base import Extractor
from captioning.vision.hub_models import hub_revision, save_from_hub

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class BackboneConfig:
    backbone: str = "facebook/dinov2-small"
    image_size: int = 224
    # For an image-text encoder such as SigLIP: use its own preprocessing and its pooled output.
    dual: bool = False

    def __post_init__(self) -> None:
        at_least(1, self, "image_size")


class PoolingExtractor[O: BackboneConfig](Extractor[O]):
    """Each image's first region is the backbone's vector for the whole picture."""

    needs = ("pictures", "weights", "gpu", "precision")
    has_global_vector = True

    def __init__(self, name: str, options: O) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({options.backbone})"
        self.seconds_per_picture: float = 0.25  # with DINOv2-small
        if options.dual:
            self.closed, self.dual_encoder = False, options.backbone
            self.seconds_per_picture = 0.68  # with SigLIP-base

    @property
    def weights(self) -> str:
        return self.options.backbone

    def revision(self) -> str | None:
        return hub_revision(self.options.backbone)

    def save(self, folder: Path) -> None:
        save_from_hub(self.options.backbone, folder)

    def saved_in(self, folder: Path) -> O:
        return replace(self.options, backbone=str(folder))

    def load(self, device: torch.device) -> None:
        from captioning.vision.backbone import Backbone
        from captioning.vision.dual import DualEncoder, is_dual

        name = self.options.backbone
        self.network = (
            DualEncoder(name, device)
            if self.options.dual and is_dual(name)
            else Backbone(name, self.options.image_size, device)
        )
