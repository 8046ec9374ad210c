"""Regions from a Hub detector: a backbone's global vector, then its mean patch in each detected box."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from captioning.base.errors import at_least, fraction
from captioning.store.features import STAND_IN, WHOLE_IMAGE, Regions
from captioning.vision.extractors.pooling import BackboneConfig, PoolingExtractor
from captioning.vision.hub_models import DETECTOR, hub_revision, save_from_hub

if TYPE_CHECKING:
    import torch
    from torch import Tensor

DETECTOR_FOLDER = "detector"  # in an export, inside the backbone's folder


@dataclass(frozen=True)
class HubBoxesConfig(BackboneConfig):
    detector: str = "facebook/detr-resnet-50"
    detector_size: int = 320  # the detector sees a square with this side
    threshold: float = 0.5  # the lowest score of a box that is kept
    max_boxes: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(1, self, "detector_size", "max_boxes")
        fraction(self, "threshold")


def pool_patches(feature_map: Tensor, boxes: Tensor) -> Tensor:
    """Average a map [width, rows, columns] over boxes [M, 4], whose corners run from 0 to 1.

    A patch is weighted by the area that it shares with the box. The result is [M, width].
    """
    import torch

    def shares(start: Tensor, stop: Tensor, patches: int) -> Tensor:
        edges = torch.linspace(0, 1, patches + 1, device=boxes.device)
        overlap = (stop[:, None].minimum(edges[1:]) - start[:, None].maximum(edges[:-1])).relu()
        return overlap / overlap.sum(1, keepdim=True)

    left, top, right, bottom = boxes.T
    _, rows, columns = feature_map.shape
    weights = shares(top, bottom, rows)[:, :, None] * shares(left, right, columns)[:, None]
    return weights.flatten(1) @ feature_map.flatten(1).T


class HubBoxesExtractor(PoolingExtractor[HubBoxesConfig]):
    Options = HubBoxesConfig

    def __init__(self, name: str, options: HubBoxesConfig) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({options.detector}, {options.backbone})"
        self.seconds_per_picture += 0.3  # for DETR at 320 pixels

    @property
    def origin(self) -> str:
        return f"the boxes of {self.options.detector}, over the patches of {self.options.backbone}"

    def revision(self) -> str:
        return f"{super().revision()} {hub_revision(self.options.detector)}"

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_from_hub(self.options.detector, folder / DETECTOR_FOLDER, *DETECTOR)

    def saved_in(self, folder: Path) -> HubBoxesConfig:
        return replace(super().saved_in(folder), detector=str(folder / DETECTOR_FOLDER))

    def load(self, device: torch.device) -> None:
        from captioning.vision.hub_detector import HubDetector

        super().load(device)
        self.detector = HubDetector(self.options.detector, self.options.detector_size, device)

    def prepare(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        # CLIP's processor crops a picture that is not square, and the boxes would miss its patches.
        square = image.resize((min(image.size),) * 2, Image.Resampling.BICUBIC)
        return self.network.prepare(square), self.detector.prepare(image)

    def __call__(self, images: list[tuple[Tensor, Tensor]]) -> list[Regions]:
        import torch

        wholes, maps = self.network([for_backbone for for_backbone, _ in images])
        detections = self.detector(
            [for_detector for _, for_detector in images],
            self.options.threshold,
            self.options.max_boxes,
        )
        return [
            Regions(
                torch.cat([whole[None], pool_patches(feature_map, boxes)]).cpu().numpy(),
                np.vstack([WHOLE_IMAGE, boxes.cpu()]),
                np.r_[-1 if len(boxes) else STAND_IN, classes.cpu().numpy()],
            )
            for whole, feature_map, (boxes, classes) in zip(wholes, maps, detections, strict=True)
        ]
