"""Re-ranking by the cosine similarity of a pretrained dual encoder, as RAC+Rank does with CLIP.

A caption with several sentences gets their mean cosine, since the encoder reads only short texts.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from captioning.systems.rerankers.base import Reranker
from captioning.vision.embedders.registry import EmbedConfig, text_embedders

if TYPE_CHECKING:
    from torch import Tensor

    from captioning.models.base import Captioner
    from captioning.systems.components import Components, Queries


class ByClip(Reranker):
    title = "dual encoder"
    helpers = ("embed",)
    closed = True

    def __init__(self, components: Components, queries: Queries) -> None:
        super().__init__(components, queries)
        self.images = queries.collection.vectors("embed", queries.images)

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        return None if embed.reads_text else f"so embed.backend must be {text_embedders()}"

    def _passages(self, captions: Iterable[list[int]]) -> list[list[str]]:
        return [self.components.passages(self.components.spelled(caption)) for caption in captions]

    def expect(self, captions: Iterable[list[int]]) -> None:
        self.components.texts(list(chain(*self._passages(captions))))

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        import torch

        passages = self._passages(captions)
        cosines = self.components.texts(list(chain(*passages))) @ self.images[place]
        return torch.stack([own.mean() for own in cosines.split(list(map(len, passages)))])
