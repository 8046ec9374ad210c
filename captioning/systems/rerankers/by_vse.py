"""Re-ranking by the cosine in the split's own visual-semantic embedding."""

from torch import Tensor

from captioning.systems.rerankers.base import Reranker


class ByVse(Reranker):
    title = "VSE trained on the split"
    source = "vse"

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        parts = self.parts
        words = [parts.vocabulary.encode(parts.tokenizer.decode(each)) for each in captions]
        return parts.vse.captions(words).cpu() @ self.images[place]
