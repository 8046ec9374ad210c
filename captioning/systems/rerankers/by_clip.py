"""Re-ranking by a pretrained dual encoder's cosine, as by CLIP's in RAC+Rank.

A description is longer than the encoder reads, so it has the mean cosine of its sentences.
"""

from collections.abc import Iterable
from itertools import chain

import torch
from torch import Tensor

from captioning.models.base import Captioner
from captioning.systems.rerankers.base import Reranker
from captioning.vision.embedders import EmbedConfig


class ByClip(Reranker):
    title = "dual encoder"
    source = "embed"

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        return None if embed.reads_text else "so embed.backend must be open_clip or dual"

    def _passages(self, captions: Iterable[list[int]]) -> list[list[str]]:
        return [self.parts.passages(self.parts.spelled(caption)) for caption in captions]

    def expect(self, captions: Iterable[list[int]]) -> None:
        self.parts.texts(list(chain(*self._passages(captions))))

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        passages = self._passages(captions)
        cosines = self.parts.texts(list(chain(*passages))) @ self.images[place]
        return torch.stack([own.mean() for own in cosines.split(list(map(len, passages)))])
