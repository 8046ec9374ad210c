"""Diverse beam search (Vijayakumar et al. 2018), the baseline for systems that vary their captions.

The first caption comes from a plain beam search. Each later caption comes from another beam search,
which penalises every word that an earlier caption has at the same position.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from captioning.systems.searches.base import SearchMethod

if TYPE_CHECKING:
    from captioning.batches.packing import ImageBatch
    from captioning.decoding.beam import BeamSearch, Hypothesis
    from captioning.systems.components import Components
    from captioning.systems.config import SystemConfig

PENALISED = "The search penalised each word that an earlier caption has at the same position."


class Diverse(SearchMethod):
    key = "diversity"
    closed = True

    def __init__(self, name: str, system: SystemConfig) -> None:
        super().__init__(name, system)
        self.title = f"diverse beam, penalty {self.options:g}"

    def build(self, components: Components) -> DiverseSearch:
        return DiverseSearch(self.beam_search(components), self.options)


class DiverseSearch:
    groups = 1

    def __init__(self, search: BeamSearch, weight: float) -> None:
        self.search, self.weight, self.model = search, weight, search.model

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]:
        import torch

        found: list[list[Hypothesis]] = [[] for _ in images.regions]
        penalty = torch.zeros(len(found), max_words, self.model.words)
        for _ in range(keep):
            given = penalty.to(images.regions.device)
            beams = self.search(images, width, max_words, penalty=given)
            for own, beam, paid in zip(found, beams, penalty, strict=True):
                said = [earlier.words for earlier in own]
                best = next((each for each in beam if each.words not in said), beam[0])
                paid[range(len(best.words)), best.words] += self.weight
                if best.words not in said:
                    own.append(best.noted(PENALISED) if own else best)
        return found
