"""Re-ranking by a model that embeds images and captions itself, as in UR+Rank."""

from typing import Protocol, runtime_checkable

import torch
from torch import Tensor

from captioning.batches.loader import chunks
from captioning.batches.packing import to_device
from captioning.models.base import Captioner
from captioning.systems.parts import Parts, Queries
from captioning.systems.rerankers.base import Reranker
from captioning.vision.embedders import EmbedConfig


@runtime_checkable
class Ranks(Protocol):
    def image_vectors(self, memory: object) -> Tensor: ...

    def caption_vectors(self, captions: list[list[int]]) -> Tensor: ...


class ByOwn(Reranker):
    title = "its own cosine"

    @torch.no_grad()
    def __init__(self, parts: Parts, queries: Queries) -> None:
        super().__init__(parts, queries)
        model = parts.model.eval()
        assert isinstance(model, Ranks)
        self.model = model
        batches = map(queries.loader.images, chunks(queries.images, 256))
        memories = (model.encode(to_device(batch, parts.device)) for batch in batches)
        self.images = torch.cat([model.image_vectors(memory).cpu() for memory in memories])

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        if issubclass(kind, Ranks):
            return None
        return f"and the architecture {architecture} does not rank captions"

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        return self.model.caption_vectors(captions).cpu() @ self.images[place]
