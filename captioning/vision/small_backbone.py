"""A backbone for detectron2 that is small enough to train on a CPU in a minute."""

from itertools import pairwise
from typing import Any

from detectron2.modeling import BACKBONE_REGISTRY, Backbone
from torch import Tensor, nn

CHANNELS = (3, 16, 32, 48, 48)
STRIDES = (2, 2, 2, 1)


@BACKBONE_REGISTRY.register()
class SmallBackbone(Backbone):  # type: ignore[misc]
    def __init__(self, cfg: Any, input_shape: Any) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for (inputs, outputs), stride in zip(pairwise(CHANNELS), STRIDES, strict=True):
            convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            self.layers.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU()])
        self._out_features = ["map"]
        self._out_feature_channels = {"map": CHANNELS[-1]}
        self._out_feature_strides = {"map": 8}

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"map": self.layers(images)}
