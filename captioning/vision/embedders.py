"""Whole-image embeddings from a pretrained model: open_clip, or a Hub backbone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from captioning.devices import mixed_precision, send
from captioning.errors import CaptioningError, at_least, require
from captioning.vision.backbone import Backbone
from captioning.vision.images import load_batches


@dataclass(frozen=True)
class ClipConfig:
    model: str = "ViT-B-32-quickgelu"  # or local-dir:FOLDER, or hf-hub:NAME
    pretrained: str | None = "openai"  # a tag or a file


@dataclass(frozen=True)
class HubConfig:
    backbone: str = "facebook/dinov2-small"
    image_size: int = 224


@dataclass(frozen=True)
class EmbedConfig:
    backend: Literal["none", "open_clip", "hub"]
    open_clip: ClipConfig = field(default_factory=ClipConfig)
    hub: HubConfig = field(default_factory=HubConfig)
    batch_size: int = 64

    def __post_init__(self) -> None:
        at_least(1, self, "batch_size")


class Clip:
    def __init__(self, config: ClipConfig, device: torch.device) -> None:
        try:
            import open_clip

            own_weights = ":" in config.model
            if config.pretrained and not own_weights:
                tag = open_clip.get_pretrained_cfg(config.model, config.pretrained)
                built = open_clip.get_model_config(config.model) or {}
                require(
                    not tag or tag.get("quick_gelu", False) == built.get("quick_gelu", False),
                    f"the {config.pretrained} weights were trained with another activation than "
                    f"{config.model} has: add or remove -quickgelu in embed.open_clip.model",
                )
            self.model, self.transform = open_clip.create_model_from_pretrained(
                config.model, None if own_weights else config.pretrained, device=device
            )
            self.tokenizer = open_clip.get_tokenizer(config.model)
        except CaptioningError:
            raise
        except (ImportError, OSError, RuntimeError, ValueError) as error:
            raise CaptioningError(
                f"cannot load open_clip's {config.model} ({config.pretrained}): set "
                f"embed.open_clip.pretrained to a file of weights, or use vse in its place ({error})"
            ) from None
        self.model.eval()
        self.device = device

    def prepare(self, image: Image.Image) -> Tensor:
        pixels: Tensor = self.transform(image)
        return pixels

    @torch.inference_mode()
    def images(self, images: list[Tensor]) -> Tensor:
        with mixed_precision(self.device):
            return normalize(
                self.model.encode_image(send(torch.stack(images), self.device)).float()
            )

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> Tensor:
        with mixed_precision(self.device):
            return normalize(
                self.model.encode_text(send(self.tokenizer(texts), self.device)).float()
            )


class Hub(Backbone):
    def images(self, images: list[Tensor]) -> Tensor:
        return self(images)[0]


def embed_images(config: EmbedConfig, paths: Sequence[Path], device: torch.device) -> Tensor:
    embedder: Clip | Hub
    if config.backend == "open_clip":
        embedder = Clip(config.open_clip, device)
    else:
        embedder = Hub(config.hub.backbone, config.hub.image_size, device)
    vectors = []
    with tqdm(total=len(paths), desc="embed", unit="image", mininterval=2) as progress:
        for batch in load_batches(paths, embedder.prepare, config.batch_size):
            vectors.append(embedder.images(batch).cpu())
            progress.update(len(batch))
    return torch.cat(vectors)
