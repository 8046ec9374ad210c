"""Re-ranking by the cosine in the split's own visual-semantic embedding."""

from torch import Tensor

from captioning.batches.sentences import STOP
from captioning.systems.rerankers.base import Reranker


class ByVse(Reranker):
    title = "VSE trained on the split"
    source = "vse"

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        parts = self.parts
        said = map(parts.tokenizer.decode, captions)  # the VSE was trained without full stops
        words = [parts.vocabulary.encode(word for word in each if word != STOP) for each in said]
        return parts.vse.captions(words).cpu() @ self.images[place]
