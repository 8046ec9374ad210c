"""Diverse beam search (Vijayakumar et al. 2018): a baseline for any system that hedges its captions.

The first caption is the plain beam's. Each later one comes from a beam of its own, which pays for
every word that an earlier caption has at the same place.
"""

import torch

from captioning.batches.packing import ImageBatch
from captioning.decoding.beam import Hypothesis
from captioning.systems.config import SystemConfig
from captioning.systems.parts import Parts
from captioning.systems.plain_search import plain_search


class DiverseSearch:
    groups = 1

    def __init__(self, parts: Parts, config: SystemConfig) -> None:
        self.search, self.weight = plain_search(parts, config), config.diversity
        self.model = self.search.model

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]:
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
                    own.append(best)
        return found
