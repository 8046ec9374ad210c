"""Regions without a detector: a backbone's global vector, then a grid over its feature map."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from captioning.base.errors import at_least
from captioning.store.features import Regions
from captioning.vision.extractors.pooling import BackboneConfig, PoolingExtractor

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class GridConfig(BackboneConfig):
    cells: int = 4  # on each side

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(1, self, "cells")


class GridExtractor(PoolingExtractor[GridConfig]):
    Options = GridConfig
    origin = "a grid, with no detector"

    def prepare(self, image: Image.Image) -> torch.Tensor:
        return self.network.prepare(image)

    def __call__(self, images: list[torch.Tensor]) -> list[Regions]:
        import torch
        from torch.nn.functional import adaptive_avg_pool2d

        side = self.options.cells
        corners = [(x, y, x + 1, y + 1) for y in range(side) for x in range(side)]
        boxes = np.array([(0, 0, side, side), *corners]) / side
        whole, maps = self.network(images)
        cells = adaptive_avg_pool2d(maps, side).flatten(2).transpose(1, 2)
        features = torch.cat([whole[:, None], cells], 1).cpu().numpy()
        return [Regions(row, boxes, np.full(len(row), -1)) for row in features]
