"""Minimum Bayes risk (MBR) decoding: rank an image's candidate captions by their expected worth.

Shapes: C distinct candidates, P pairs that any of them says.

The samples stand in for the references that people would write. docs/composer.md gives the terms.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from captioning.benchmark.prose.pairs import WordPair
from captioning.composers.choosing.config import MbrConfig
from captioning.composers.choosing.frequencies import Frequencies
from captioning.evaluation.cider import Floats

# A pair is confirmed if one of so many independent references says it. An image usually has five,
# but they are not independent.
REFERENCES = 3
REMEMBERED = 20_000  # captions whose pairs are kept, since many images get the same captions

# The probability that a caption which names the pair's noun says the pair, or None if unknown.
type PairEvidence = Callable[[WordPair], float | None]


class Chooser:
    def __init__(self, frequencies: Frequencies, config: MbrConfig) -> None:
        self.frequencies, self.config = frequencies, config
        self._read = lru_cache(REMEMBERED)(self._nouns_and_pairs)

    def _nouns_and_pairs(self, text: str) -> tuple[set[str], set[WordPair]]:
        found = self.frequencies.pairs_in(text)
        return {noun.lemma for noun in found.nouns}, found.lemmas

    def _pair_worth(self, texts: Sequence[str], shares: Floats, evidence: PairEvidence) -> Floats:
        """Sum, over each candidate's pairs, the probability of being confirmed less the cost."""
        read, config = list(map(self._read, texts)), self.config
        pairs = sorted({pair for _, own in read for pair in own})
        says = np.array([[pair in own for pair in pairs] for _, own in read], float)  # [C, P]
        names = np.array([[pair.noun in nouns for pair in pairs] for nouns, _ in read], float)
        sampled = shares @ says
        seen = (shares @ names) * np.array(list(map(evidence, pairs)), float)  # None becomes NaN
        chance = np.where(np.isnan(seen), sampled, sampled + config.evidence * (seen - sampled))
        worth: Floats = says @ (1 - (1 - chance) ** REFERENCES - config.pair_cost)
        return worth

    def rank(
        self,
        beam: Sequence[str],
        samples: Sequence[str],
        log_probabilities: Mapping[str, float] | None = None,
        evidence: PairEvidence = lambda _: None,
    ) -> list[str]:
        """Return the distinct captions of both lists, best first. Only the samples have a vote."""
        texts, config, votes = list(dict.fromkeys([*beam, *samples])), self.config, Counter(samples)
        if not samples:
            return texts
        shares = np.array([votes[text] for text in texts]) / len(samples)
        alike = self.frequencies.similarities(texts)
        # A sample's agreement with itself does not count, or any sample would beat the beam.
        worth = alike @ shares - alike.diagonal() * (shares > 0) / len(samples)
        worth += config.pair_weight * self._pair_worth(texts, shares, evidence)
        worth -= config.novelty_cost * self.frequencies.novelty(texts)
        if log_probabilities:
            worth += config.likelihood_weight * np.array([log_probabilities[t] for t in texts])
        return [texts[index] for index in np.argsort(-worth, kind="stable")]
