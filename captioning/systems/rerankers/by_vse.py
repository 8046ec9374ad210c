"""Re-ranking by cosine similarity in a visual-semantic embedding (VSE) trained on the split."""

from __future__ import annotations

from typing import TYPE_CHECKING

from captioning.systems.rerankers.base import Reranker

if TYPE_CHECKING:
    from torch import Tensor

    from captioning.systems.components import Components, Queries


class ByVse(Reranker):
    title = "a VSE trained on the split"
    helpers = ("vse",)
    closed = True

    def __init__(self, components: Components, queries: Queries) -> None:
        super().__init__(components, queries)
        self.images = queries.collection.vectors("vse", queries.images)

    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        from captioning.batches.sentences import STOP

        components = self.components
        said = map(components.tokenizer.decode, captions)  # the VSE was trained without full stops
        words = [
            components.vocabulary.encode(word for word in each if word != STOP) for each in said
        ]
        return components.vse.captions(words).cpu() @ self.images[place]
