"""Re-ranking by a pretrained dual encoder's cosine, as by CLIP's in RAC+Rank."""

from collections.abc import Iterable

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

    def expect(self, captions: Iterable[list[int]]) -> None:
        self.parts.texts(list(map(self.parts.spelled, captions)))

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        return self.parts.texts(list(map(self.parts.spelled, captions))) @ self.images[place]
