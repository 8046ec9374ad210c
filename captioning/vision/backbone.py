"""An image backbone from the Hugging Face Hub: a transformer or a convolutional net, timm's too."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from captioning.base.devices import mixed_precision, send
from captioning.base.errors import CaptioningError, require, some
from captioning.base.hub_logs import quiet_hub, quiet_transformers
from captioning.vision.frozen import speed_up

UNUSED = {"pooler", "mask_token", "num_batches_tracked"}


def hub_revision(name: str, file: str = "config.json") -> str | None:
    """The commit of a Hub model that is on this machine: its name may stand for other weights later."""
    quiet_hub()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with suppress(ValueError, OSError):  # no name on the Hub; loading it will say so
        found = try_to_load_from_cache(name, file)
        if found is None and name.count("/") == 1 and not Path(name).exists():
            found = hf_hub_download(name, file)  # or a first run's work would be filed under None
        if isinstance(found, str):
            return Path(found).parent.name
    return None


def require_weights(missing: Iterable[str]) -> None:
    """transformers fills missing weights at random. Nothing here reads a pooler or a mask token."""
    needed = sorted(key for key in missing if not UNUSED.intersection(key.split(".")))
    require(not needed, f"its weights lack {some(needed, 3)}")


def _part(name: str, kind: str) -> Any:
    import transformers

    load = getattr(transformers, kind).from_pretrained
    if kind != "AutoModel":
        return load(name, trust_remote_code=False)
    config = _part(name, "AutoConfig")
    if arguments := getattr(config, "model_args", None):
        arguments.pop("num_classes", None)  # timm saves it, and transformers gives it a second time
    model, report = load(
        name, config=config, trust_remote_code=False, use_safetensors=True, output_loading_info=True
    )
    require_weights(report["missing_keys"])
    return model


def from_hub(name: str, *kinds: str) -> list[Any]:
    """By default its image processor and its model. No remote code runs, and nothing is unpickled."""
    try:
        with quiet_transformers():
            return [_part(name, kind) for kind in kinds or ("AutoImageProcessor", "AutoModel")]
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
        self.timm = getattr(model, "timm_model", None)
        if self.timm is None:
            mean, std = processor.image_mean, processor.image_std
        else:
            mean, std = processor.data_config["mean"], processor.data_config["std"]
            if hasattr(self.timm, "set_input_size"):  # its transformers take one size at a time
                with warnings.catch_warnings(action="ignore"):  # Swin's, of torch's indexing
                    self.timm.set_input_size(img_size=(image_size, image_size))
        speed_up(self.model, device)
        self.mean = torch.tensor(mean, device=device)[:, None, None]
        self.std = torch.tensor(std, device=device)[:, None, None]

    def prepare(self, image: Image.Image) -> Tensor:
        # No crop, unlike the model's own processor: captions describe the edges too.
        square = image.resize((self.size, self.size), Image.Resampling.BICUBIC)
        return torch.from_numpy(np.array(square)).permute(2, 0, 1)

    @torch.inference_mode()
    def __call__(self, images: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Global vectors [B, width] and feature maps [B, width, side, side]."""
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
