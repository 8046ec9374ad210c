"""Regions without a detector: a backbone's global vector, then a grid over its feature map."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from captioning.base.errors import at_least
from captioning.store.features import Regions
from captioning.vision.extractors.base import Extractor
from captioning.vision.hub_models import hub_revision, save_from_hub

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class GridConfig:
    backbone: str = "facebook/dinov2-small"
    image_size: int = 224
    cells: int = 4  # on each side
    # For an image-text encoder such as SigLIP: use its own preprocessing and its pooled output.
    dual: bool = False

    def __post_init__(self) -> None:
        at_least(1, self, "image_size", "cells")


class GridExtractor(Extractor[GridConfig]):
    Options = GridConfig
    needs = ("pictures", "weights", "gpu", "precision")
    has_global_vector = True
    origin = "a grid, with no detector"
    seconds_per_picture = 0.25  # with DINOv2-small

    def __init__(self, name: str, options: GridConfig) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({options.backbone})"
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

    def saved_in(self, folder: Path) -> GridConfig:
        return replace(self.options, backbone=str(folder))

    def load(self, device: torch.device) -> None:
        from captioning.vision.backbone import Backbone
        from captioning.vision.dual import DualEncoder, is_dual

        name, side = self.options.backbone, self.options.cells
        self.network = (
            DualEncoder(name, device)
            if self.options.dual and is_dual(name)
            else Backbone(name, self.options.image_size, device)
        )
        cells = [(x, y, x + 1, y + 1) for y in range(side) for x in range(side)]
        self.boxes = np.array([(0, 0, side, side), *cells]) / side

    def prepare(self, image: Image.Image) -> torch.Tensor:
        return self.network.prepare(image)

    def __call__(self, images: list[torch.Tensor]) -> list[Regions]:
        import torch
        from torch.nn.functional import adaptive_avg_pool2d

        whole, maps = self.network(images)
        cells = adaptive_avg_pool2d(maps, self.options.cells).flatten(2).transpose(1, 2)
        features = torch.cat([whole[:, None], cells], 1).cpu().numpy()
        return [Regions(row, self.boxes, np.full(len(row), -1)) for row in features]
