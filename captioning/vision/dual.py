"""A dual encoder (an image-text model such as SigLIP or CLIP), loaded by transformers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from captioning.base.devices import mixed_precision, send
from captioning.base.errors import require
from captioning.vision.backbone import patch_maps
from captioning.vision.frozen import speed_up
from captioning.vision.hub_models import from_hub


def is_dual(name: str) -> bool:
    return hasattr(from_hub(name, "AutoConfig")[0], "text_config")


def text_limit(config: Any, tokenizer: Any) -> int:
    """How many tokens the encoder reads. `passages.py` cuts a longer text into parts that fit."""
    return int(min(config.text_config.max_position_embeddings, tokenizer.model_max_length))


def _patches_first(head: torch.nn.Module, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Change the input's memory layout, but not its values.

    Otherwise SigLIP's pooling head copies its weights for each patch, which is a sixth of its time.
    """
    return given[0].transpose(0, 1).contiguous().transpose(0, 1), *given[1:]


class DualEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device
        self.processor, model = from_hub(name)
        require(
            all(hasattr(model, f"get_{side}_features") for side in ("image", "text")),
            f"{name!r} is no dual encoder, such as SigLIP or CLIP: it does not embed both pictures "
            "and texts",
        )
        self.model = model.to(device).eval()
        speed_up(self.model, device)
        if head := getattr(model.vision_model, "head", None):
            head.register_forward_pre_hook(_patches_first)

    @cached_property
    def tokenizer(self) -> Any:
        return from_hub(self.name, "AutoTokenizer")[0]

    def prepare(self, image: Image.Image) -> Tensor:
        given = self.processor(images=image, return_tensors="pt")
        require(
            given["pixel_values"].dim() == 4,
            f"{self.name!r} takes pictures of any shape: choose a variant with a fixed resolution",
        )
        pixels: Tensor = given["pixel_values"][0]
        return pixels

    @torch.inference_mode()
    def __call__(self, images: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the pooled vectors [B, width], and feature maps [B, width, side, side]."""
        pixels = send(torch.stack(images), self.device)
        with mixed_precision(self.device):
            seen = self.model.vision_model(pixel_values=pixels)
        side = pixels.shape[-1] // self.model.config.vision_config.patch_size
        return seen.pooler_output.float(), patch_maps(seen.last_hidden_state, side, self.name)

    @torch.inference_mode()
    def project(self, pooled: Tensor) -> Tensor:
        """Project pooled vectors into the space of `texts`. SigLIP's need only be normalised."""
        projection = getattr(self.model, "visual_projection", torch.nn.Identity())
        return normalize(projection(pooled.to(self.device)))

    @torch.inference_mode()
    def images(self, images: list[Tensor]) -> Tensor:
        with mixed_precision(self.device):
            found = self.model.get_image_features(send(torch.stack(images), self.device))
        return normalize(found.pooler_output.float())

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> Tensor:
        config = self.model.config
        # SigLIP was trained on lower-case text, padded to full length with no attention mask.
        full = config.model_type.startswith("siglip")
        given = self.tokenizer(
            [text.lower() for text in texts] if full else list(texts),
            padding="max_length" if full else True,
            truncation=True,
            max_length=text_limit(config, self.tokenizer),
            return_attention_mask=not full,
            return_tensors="pt",
        )
        with mixed_precision(self.device):
            found = self.model.get_text_features(**given.to(self.device))
        return normalize(found.pooler_output.float())
