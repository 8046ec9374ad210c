"""Draw samples from a model, and rank them together with its beam."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from captioning.batches.packing import ImageBatch
from captioning.benchmark.prose.pairs import WordPair
from captioning.composers.choosing.choice import Chooser, PairEvidence
from captioning.composers.rewriting.drafts import InventoryIndex
from captioning.composers.rewriting.evidence import Evidence
from captioning.decoding.beam import BeamSearch, Hypothesis
from captioning.decoding.epsilon import epsilon_samples
from captioning.language import lexicon

USUAL_BEAM = 5


class EvidenceLookup:
    """Gives the evidence model's probabilities by a pair's lemmas."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, index = evidence, InventoryIndex(evidence.words)
        self.nouns = index.nouns
        self.modifiers = {
            (lexicon.lemma(form, pos, form), pos): number
            for pos, forms in (("ADJ", index.adjectives), ("VERB", index.verbs))
            for form, number in forms.items()
        }

    def _chance(self, chances: NDArray[np.float32], pair: WordPair) -> float | None:
        noun, modifier = self.nouns.get(pair.noun), self.modifiers.get((pair.modifier, pair.pos))
        if noun is None or modifier is None:
            return None
        return float(chances[noun, modifier]) or None  # 0 marks a pair that it does not judge

    def __call__(self, images: ImageBatch) -> Iterator[PairEvidence]:
        return (partial(self._chance, own) for own in self.evidence(images, "")[0].cpu().numpy())


class ChoosingSearch:
    """Has the interface of `BeamSearch`."""

    def __init__(
        self,
        search: BeamSearch,
        chooser: Chooser,
        evidence: Evidence | None,
        spell: Callable[[list[int]], str],
    ) -> None:
        self.search, self.model, self.chooser, self.spell = search, search.model, chooser, spell
        self.lookup = EvidenceLookup(evidence) if evidence else None
        self.reads_vectors = bool(evidence and evidence.phrases.shape[2])
        self.groups = max(chooser.config.samples // USUAL_BEAM, 1)

    def _rank(
        self, beam: list[Hypothesis], samples: list[Hypothesis], *evidence: PairEvidence
    ) -> list[Hypothesis]:
        every = [(self.spell(each.words), each) for each in (*beam, *samples)]
        texts = [text for text, _ in every]
        # Several sequences of subwords may spell one text. The likeliest comes last, and is kept.
        by_text = dict(sorted(every, key=lambda each: each[1].log_probability))
        scores = {text: each.log_probability for text, each in by_text.items()}
        ranked = self.chooser.rank(texts[: len(beam)], texts[len(beam) :], scores, *evidence)
        votes = Counter(texts[len(beam) :])
        return [
            by_text[text].noted(
                f"Minimum Bayes risk (MBR) decoding gave it rank {rank} of {len(ranked)} candidates. "
                f"It matches {votes[text]} of the {len(samples)} finished samples. The beam search's "
                f"best caption was “{texts[0]}”."
            )
            for rank, text in enumerate(ranked, 1)
        ]

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]:
        config, beams = self.chooser.config, self.search(images, width, max_words)
        samples = epsilon_samples(self.search, images, config.samples, config.epsilon, max_words)
        evidence = [self.lookup(images)] if self.lookup else []
        return [self._rank(*own)[:keep] for own in zip(beams, samples, *evidence, strict=True)]
