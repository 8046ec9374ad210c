"""Re-ranking by a model that embeds images and captions itself, as in UR+Rank."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, runtime_checkable

from captioning.systems.rerankers.base import Reranker

if TYPE_CHECKING:
    from torch import Tensor

    from captioning.models.base import Captioner
    from captioning.systems.components import Components, Queries
    from captioning.vision.embedders.registry import EmbedConfig


@runtime_checkable
class Ranks(Protocol):
    def image_vectors(self, memory: object) -> Tensor: ...

    def caption_vectors(self, captions: list[list[int]]) -> Tensor: ...


class ByOwn(Reranker):
    title = "its own cosine"
    closed = True

    def __init__(self, components: Components, queries: Queries) -> None:
        import torch

        from captioning.batches.loader import chunks
        from captioning.batches.packing import to_device

        super().__init__(components, queries)
        model = components.model.eval()
        assert isinstance(model, Ranks)
        self.model = model
        batches = map(queries.loader.images, chunks(queries.images, 256))
        memories = (model.encode(to_device(batch, components.device)) for batch in batches)
        with torch.no_grad():
            self.images = torch.cat([model.image_vectors(memory).cpu() for memory in memories])

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        if issubclass(kind, Ranks):
            return None
        return f"and the architecture {architecture} does not rank captions"

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        return self.model.caption_vectors(captions).cpu() @ self.images[place]
