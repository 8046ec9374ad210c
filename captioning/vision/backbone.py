"""A pretrained vision transformer or convolutional network, loaded by transformers or timm."""

import warnings
from math import isqrt

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from captioning.base.devices import mixed_precision, send
from captioning.base.errors import CaptioningError, require
from captioning.vision.frozen import speed_up
from captioning.vision.hub_models import from_hub


def patch_maps(states: Tensor, side: int, name: str) -> Tensor:
    """Reshape token states [B, tokens, width] into feature maps [B, width, side, side]."""
    extra = states.shape[1] - side * side  # the class token and any registers come first
    require(extra >= 0, f"the backbone {name!r} does not give one vector for each patch")
    maps: Tensor = states[:, extra:].float().transpose(1, 2).unflatten(2, (side, side))
    return maps


class Backbone:
    def __init__(self, name: str, image_size: int, device: torch.device) -> None:
        processor, model = from_hub(name)
        self.name, self.size, self.device = name, image_size, device
        self.model = getattr(model, "vision_model", model).to(device).eval()
        self.timm = getattr(model, "timm_model", None)
        if self.timm is None:
            mean, std = processor.image_mean, processor.image_std
        else:
            mean, std = processor.data_config["mean"], processor.data_config["std"]
            if hasattr(self.timm, "set_input_size"):  # timm's ViTs have a fixed input size
                with warnings.catch_warnings(action="ignore"):  # Swin triggers a torch warning
                    self.timm.set_input_size(img_size=(image_size, image_size))
        speed_up(self.model, device)
        self.mean = torch.tensor(mean, device=device)[:, None, None]
        self.std = torch.tensor(std, device=device)[:, None, None]

    def prepare(self, image: Image.Image) -> Tensor:
        # The model's own processor would crop, but captions describe a picture's edges too.
        square = image.resize((self.size, self.size), Image.Resampling.BICUBIC)
        return torch.from_numpy(np.array(square)).permute(2, 0, 1)

    @torch.inference_mode()
    def __call__(self, images: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return global vectors [B, width] and feature maps [B, width, side, side]."""
        pixels = (send(torch.stack(images), self.device) / 255 - self.mean) / self.std
        try:
            with mixed_precision(self.device):
                states = self.model(pixel_values=pixels).last_hidden_state.float()
        except (AssertionError, ValueError) as error:  # how timm and transformers refuse a size
            raise CaptioningError(
                f"the backbone {self.name!r} does not take an image_size of {self.size} ({error})"
            ) from None
        if states.dim() == 4:
            if getattr(self.timm, "output_fmt", "NCHW") == "NHWC":
                states = states.permute(0, 3, 1, 2)
            return states.mean((2, 3)), states
        if self.timm is None:
            side = self.size // self.model.config.patch_size
        else:
            side = isqrt(states.shape[1] - getattr(self.timm, "num_prefix_tokens", 0))
        maps = patch_maps(states, side, self.name)
        return states[:, 0] if states.shape[1] > side * side else maps.mean((2, 3)), maps
