"""An image-text encoder that transformers loads, such as SigLIP or CLIP, as the embedder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from captioning.vision.embedders.base import SharingEmbedder, TokenLimit
from captioning.vision.hub_models import from_hub, hub_revision, save_from_hub

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class DualConfig:
    model: str = "google/siglip-base-patch16-224"


class DualEmbedder(SharingEmbedder[DualConfig]):
    Options = DualConfig
    needs = ("pictures", "weights", "gpu")
    seconds_per_picture = 0  # the profiles share this encoder with the grid

    def __init__(self, name: str, options: DualConfig) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({options.model})"

    @property
    def weights(self) -> str:
        return self.options.model

    def revision(self) -> str | None:
        return hub_revision(self.options.model)

    def save(self, folder: Path) -> None:
        save_from_hub(self.options.model, folder)
        self.save_text_side(folder)

    def save_text_side(self, folder: Path) -> None:
        save_from_hub(self.options.model, folder, "AutoTokenizer")

    def saved_in(self, folder: Path) -> DualConfig:
        return DualConfig(str(folder))

    def token_limit(self) -> TokenLimit:
        from captioning.vision.dual import text_limit

        config, tokenizer = from_hub(self.options.model, "AutoConfig", "AutoTokenizer")
        limit, lower = text_limit(config, tokenizer), config.model_type.startswith("siglip")

        def fits(text: str) -> bool:
            text = text.lower() if lower else text
            return len(tokenizer(text, truncation=True, max_length=limit + 1)["input_ids"]) <= limit

        return limit, fits

    def load(self, device: torch.device) -> None:
        from captioning.vision.dual import DualEncoder

        self.network = DualEncoder(self.options.model, device)

    def load_from(self, extractor: Any) -> None:
        self.network = extractor.network

    def prepare(self, image: Image.Image) -> torch.Tensor:
        return self.network.prepare(image)

    def images(self, images: list[torch.Tensor]) -> torch.Tensor:
        return self.network.images(images)

    def from_regions(self, first_regions: torch.Tensor) -> torch.Tensor:
        width = self.network.model.config.vision_config.hidden_size  # a box's geometry may follow
        return self.network.project(first_regions[:, :width].contiguous())

    def texts(self, texts: Sequence[str]) -> torch.Tensor:
        return self.network.texts(texts)
