"""Regions without a detector: a backbone's global vector, then a grid over its feature map."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from captioning.base.errors import at_least
from captioning.store.features import Regions
from captioning.vision.backbone import Backbone
from captioning.vision.dual import DualEncoder, is_dual


@dataclass(frozen=True)
class GridConfig:
    backbone: str = "facebook/dinov2-small"
    image_size: int = 224
    cells: int = 4
    dual: bool = (
        False  # read a backbone that is a dual encoder by its own processor and pooled head
    )

    def __post_init__(self) -> None:
        at_least(1, self, "image_size", "cells")


class GridExtractor:
    def __init__(self, config: GridConfig, device: torch.device) -> None:
        self.backbone = (
            DualEncoder(config.backbone, device)
            if config.dual and is_dual(config.backbone)
            else Backbone(config.backbone, config.image_size, device)
        )
        self.cells = config.cells
        cells = [(x, y, x + 1, y + 1) for y in range(self.cells) for x in range(self.cells)]
        self.boxes = np.array([(0, 0, self.cells, self.cells), *cells]) / self.cells

    def prepare(self, image: Image.Image) -> Tensor:
        return self.backbone.prepare(image)

    def __call__(self, images: list[Tensor]) -> list[Regions]:
        whole, maps = self.backbone(images)
        cells = adaptive_avg_pool2d(maps, self.cells).flatten(2).transpose(1, 2)
        features = torch.cat([whole[:, None], cells], 1).cpu().numpy()
        return [Regions(row, self.boxes, np.full(len(row), -1)) for row in features]
