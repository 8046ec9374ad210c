"""An image backbone from the Hugging Face Hub: a vision transformer or a convolutional net."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from captioning.base.devices import mixed_precision, send
from captioning.base.errors import CaptioningError, require
from captioning.vision.frozen import speed_up


def hub_revision(name: str, file: str = "config.json") -> str | None:
    """The commit of a Hub model that is on this machine: its name may stand for other weights later."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with suppress(ValueError, OSError):  # no name on the Hub; loading it will say so
        found = try_to_load_from_cache(name, file)
        if found is None and name.count("/") == 1 and not Path(name).exists():
            found = hf_hub_download(name, file)  # or a first run's work would be filed under None
        if isinstance(found, str):
            return Path(found).parent.name
    return None


def from_hub(name: str, *kinds: str) -> list[Any]:
    """By default its image processor and its model. No remote code runs, and nothing is unpickled."""
    # The second stops transformers from asking the Hub to convert a model without safetensors.
    for switch in ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION"):
        os.environ.setdefault(switch, "1")
    import transformers

    try:
        return [
            getattr(transformers, kind).from_pretrained(
                name,
                trust_remote_code=False,
                **({"use_safetensors": True} if kind == "AutoModel" else {}),
            )
            for kind in kinds or ("AutoImageProcessor", "AutoModel")
        ]
    except (OSError, ValueError) as error:
        raise CaptioningError(
            f"cannot load the backbone {name!r}: give the Hub name or the folder of an image "
            f"model with safetensors weights ({error})"
        ) from None


def patch_maps(states: Tensor, side: int, name: str) -> Tensor:
    extra = states.shape[1] - side * side  # the class token and any registers come first
    require(extra >= 0, f"the backbone {name!r} does not give one vector for each patch")
    maps: Tensor = states[:, extra:].float().transpose(1, 2).unflatten(2, (side, side))
    return maps


class Backbone:
    def __init__(self, name: str, image_size: int, device: torch.device) -> None:
        processor, model = from_hub(name)
        self.name, self.size, self.device = name, image_size, device
        self.model = getattr(model, "vision_model", model).to(device).eval()
        speed_up(self.model, device)
        self.mean = torch.tensor(processor.image_mean, device=device)[:, None, None]
        self.std = torch.tensor(processor.image_std, device=device)[:, None, None]

    def prepare(self, image: Image.Image) -> Tensor:
        # No crop, unlike the model's own processor: captions describe the edges too.
        square = image.resize((self.size, self.size), Image.Resampling.BICUBIC)
        return torch.from_numpy(np.array(square)).permute(2, 0, 1)

    @torch.inference_mode()
    def __call__(self, images: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Global vectors [B, width] and feature maps [B, width, side, side]."""
        pixels = (send(torch.stack(images), self.device) / 255 - self.mean) / self.std
        with mixed_precision(self.device):
            states = self.model(pixel_values=pixels).last_hidden_state.float()
        if states.dim() == 4:
            return states.mean((2, 3)), states
        side = self.size // self.model.config.patch_size
        maps = patch_maps(states, side, self.name)
        return states[:, 0] if states.shape[1] > side * side else maps.mean((2, 3)), maps
