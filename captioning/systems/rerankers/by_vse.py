"""Re-ranking by the cosine in the split's own visual-semantic embedding."""

from torch import Tensor

from captioning.systems.rerankers.base import Reranker


class ByVse(Reranker):
    title = "VSE trained on the split"
    source = "vse"

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        return self.parts.vse.captions(captions).cpu() @ self.images[place]
