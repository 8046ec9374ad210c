"""Re-ranking by CLIP's cosine, as in RAC+Rank."""

from torch import Tensor

from captioning.models.base import Captioner
from captioning.systems.rerankers.base import Reranker
from captioning.vision.embedders import Clip, EmbedConfig


class ByClip(Reranker):
    title = "open_clip"
    source = "embed"

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        return None if embed.backend == "open_clip" else "so embed.backend must be open_clip"

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        clip = self.parts.embedder
        assert isinstance(clip, Clip)
        return clip.texts(list(map(self.parts.spelled, captions))).cpu() @ self.images[place]
