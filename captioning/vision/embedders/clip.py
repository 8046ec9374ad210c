"""A CLIP model that the open_clip library loads, as the embedder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from captioning.base.errors import CaptioningError, require
from captioning.base.hub_logs import quiet_hub
from captioning.vision.embedders.base import TextEmbedder, TokenLimit
from captioning.vision.hub_models import hub_revision

if TYPE_CHECKING:
    import torch

PADDED_BATCH = 32  # texts in a batch, for a text encoder that is not causal


@dataclass(frozen=True)
class ClipConfig:
    model: str = "ViT-B-32-quickgelu"  # or local-dir:FOLDER, or hf-hub:NAME
    pretrained: str | None = "openai"  # one of open_clip's tags, or a file of weights


class Clip(TextEmbedder[ClipConfig]):
    Options = ClipConfig
    needs = ("pictures", "weights", "gpu")
    seconds_per_picture = 0.13
    texts_at_once = 1024  # `texts` divides them into smaller batches

    def __init__(self, name: str, options: ClipConfig) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({', '.join(filter(None, [options.model, options.pretrained]))})"

    @property
    def weights(self) -> str:
        return self.options.model

    def revision(self) -> str | None:
        return hub_revision(self.options.model.removeprefix("hf-hub:"), "open_clip_config.json")

    def save(self, folder: Path) -> None:
        clip = self.loaded("cpu")
        from open_clip import get_model_config
        from open_clip.push_to_hf_hub import save_for_hf

        # OpenAI's matrices were trained in fp16, so they take half the room with no loss.
        for weight in clip.model.parameters():
            if weight.half().float().equal(weight):
                weight.data = weight.half()
        architecture = get_model_config(self.options.model)
        save_for_hf(clip.model, clip.tokenizer, architecture, folder, safe_serialization=True)

    def saved_in(self, folder: Path) -> ClipConfig:
        return ClipConfig(f"local-dir:{folder}", None)

    def token_limit(self) -> TokenLimit:
        import open_clip

        tokenizer = open_clip.get_tokenizer(self.options.model)
        limit = tokenizer.context_length
        padding = int(tokenizer([""], limit + 1)[0, -1])

        def fits(text: str) -> bool:
            # The tokenizer always truncates, so check whether room for one more token is used.
            cut, longer = (tokenizer([text], length)[0].tolist() for length in (limit, limit + 1))
            return bool([*cut, padding] == longer)

        return limit, fits

    def load(self, device: torch.device) -> None:
        name, pretrained = self.options.model, self.options.pretrained
        try:
            import open_clip

            quiet_hub()
            own_weights = ":" in name
            if pretrained and not own_weights:
                tag = open_clip.get_pretrained_cfg(name, pretrained)
                built = open_clip.get_model_config(name) or {}
                require(
                    not tag or tag.get("quick_gelu", False) == built.get("quick_gelu", False),
                    f"the {pretrained} weights were trained with another activation than "
                    f"{name} has: add or remove -quickgelu in embed.open_clip.model",
                )
            self.model, self.transform = open_clip.create_model_from_pretrained(
                name, None if own_weights else pretrained, device=device
            )
            self.tokenizer = open_clip.get_tokenizer(name)
        except CaptioningError:
            raise
        except (ImportError, OSError, RuntimeError, ValueError) as error:
            raise CaptioningError(
                f"cannot load open_clip's {name} ({pretrained}): set embed.open_clip.pretrained "
                f"to a file of weights, or retrieve and re-rank with vse instead ({error})"
            ) from None
        self.model.eval()
        self.device = device

    def prepare(self, image: Image.Image) -> torch.Tensor:
        pixels: torch.Tensor = self.transform(image)
        return pixels

    def images(self, images: list[torch.Tensor]) -> torch.Tensor:
        import torch
        from torch.nn.functional import normalize

        from captioning.base.devices import mixed_precision, send

        with torch.inference_mode(), mixed_precision(self.device):
            pixels = send(torch.stack(images), self.device)
            return normalize(self.model.encode_image(pixels).float())

    def texts(self, texts: Sequence[str]) -> torch.Tensor:
        import torch
        from torch.nn.functional import normalize

        from captioning.base.devices import mixed_precision, send
        from captioning.vision import prefix_tree

        with torch.inference_mode():
            tokens = self.tokenizer(texts)
            with mixed_precision(self.device):
                if prefix_tree.is_causal(self.model):
                    return normalize(prefix_tree.encode_text(self.model, tokens).float())
                batches = tokens.split(PADDED_BATCH)
                found = [self.model.encode_text(send(batch, self.device)) for batch in batches]
            return normalize(torch.cat(found).float())
