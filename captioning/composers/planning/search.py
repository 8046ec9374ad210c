"""A beam search in which each caption must start with the words of a plan.

A plan is a determiner, an optional adjective, a noun and an optional verb. The beam search chooses
among the inflected forms of those words, and writes the rest of the caption freely.
"""

from collections.abc import Iterator
from itertools import batched, chain, zip_longest

import torch

from captioning.batches.packing import ImageBatch
from captioning.batches.vocabulary import Vocabulary
from captioning.composers.planning.config import PlanConfig
from captioning.composers.planning.planner import Planner
from captioning.decoding.beam import BeamSearch, Hypothesis
from captioning.language.lexicon import indefinite_article

SLOTS = 4


class PlannedSearch:
    """Has the interface of `BeamSearch`. Each image gets a free caption, and a caption for each plan."""

    def __init__(
        self, search: BeamSearch, planner: Planner, vocabulary: Vocabulary, config: PlanConfig
    ) -> None:
        self.search, self.planner = search, planner
        self.vocabulary, self.config = vocabulary, config
        self.model, self.groups = search.model, 1 + config.plans

    def slots(self, noun: int, adjective: int, verb: int) -> Iterator[list[str]]:
        """Return the allowed word forms at each of a plan's first positions."""
        words = self.planner.inventory
        phrase = [words.modifiers[adjective], words.subjects[noun], words.modifiers[verb]]
        phrase = list(filter(None, phrase))
        article = indefinite_article(phrase[0][0]) if "an" in self.vocabulary.words else "a"
        return filter(None, [[article if w == "a" else w for w in words.openers[noun]], *phrase])

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]:
        config = self.config
        plans = self.planner.plan(images, config.plans, config.pair_weight, config.least)
        guides = [[list(self.slots(*plan)) for plan in own] for own in plans.tolist()]
        for own in guides:
            own.insert(int(config.lead), [])  # the unplanned caption
        allowed = torch.ones(len(plans), self.groups, SLOTS, len(self.vocabulary), dtype=torch.bool)
        for masks, guide in zip(allowed.flatten(0, 1), chain(*guides), strict=True):
            for mask, forms in zip(masks, guide, strict=False):
                mask.fill_(False)[self.vocabulary.encode(forms)] = True
        beams = self.search(images, width, max_words, keep, allowed.to(images.regions.device))
        noted = map(self._noted, beams, chain(*guides))
        return [_interleave(own)[:keep] for own in batched(noted, self.groups)]

    def _noted(self, beam: list[Hypothesis], guide: list[list[str]]) -> list[Hypothesis]:
        if not guide:
            return [each.noted("The model wrote it without a plan.") for each in beam]
        starts = (" ".join(self.vocabulary.decode(each.words[: len(guide)])) for each in beam)
        return [
            each.noted(f"A plan made it start with “{start}”, or with other forms of those words.")
            for each, start in zip(beam, starts, strict=True)
        ]


def _interleave(beams: tuple[list[Hypothesis], ...]) -> list[Hypothesis]:
    """Interleave the beams: every best caption, then every second best, and so on, without repeats."""
    found: dict[tuple[int, ...], Hypothesis] = {}
    for hypothesis in filter(None, chain(*zip_longest(*beams))):
        found.setdefault(tuple(hypothesis.words), hypothesis)
    return list(found.values())
