"""A re-ranker sorts a beam by how well each caption matches the image (RAC, section 5.2)."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from captioning.base.parts import Part

if TYPE_CHECKING:
    from torch import Tensor

    from captioning.decoding.beam import Hypothesis
    from captioning.models.base import Captioner
    from captioning.systems.components import Components, Queries
    from captioning.vision.embedders.registry import EmbedConfig


class Reranker(Part):
    """`closed` is about the re-ranker's own code. An embedder among `helpers` declares for itself."""

    def __init__(self, components: Components, queries: Queries) -> None:
        self.components, self.queries = components, queries

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        """Say why it cannot be used with this model and embedder, or return None if it can."""
        return None

    def expect(self, captions: Iterable[list[int]]) -> None:
        """Receives many images' captions before they are scored, so that work can be batched."""

    @abstractmethod
    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        """Score each caption of the image `queries.images[place]`. Higher is better."""

    def best(self, place: int, beam: list[Hypothesis], count: int) -> list[Hypothesis]:
        """Return the `count` captions of the beam that score highest, best first."""
        import torch

        with torch.no_grad():
            scores = self.scores(place, [each.words for each in beam])
        order = scores.argsort(descending=True, stable=True)[:count].tolist()
        return [
            beam[old].noted(
                f"The search gave it rank {old + 1} of {len(beam)}, and the re-ranker "
                f"({self.title or type(self).__name__}) gave it rank {new + 1}."
            )
            for new, old in enumerate(order)
        ]
