"""The likelihood test: does a model prefer the true caption of a minimal pair because of the picture?"""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from captioning.diagnosis.minimal_pairs import MinimalPair
from captioning.evaluation.causes import PREFERENCE
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.measures import Floats, share
from captioning.evaluation.scores import Scores
from captioning.language.tokens import words

ACCURACY, SHUFFLED, GAIN = "accuracy", "accuracy_shuffled", "accuracy_gain"
TIE = 1e-4  # log-likelihoods this close differ only by rounding


class Likelihood(Protocol):
    def knows(self, word: str) -> bool:
        """Whether the model can write this word."""

    def __call__(self, cases: Sequence[tuple[str, str]]) -> Sequence[float]:
        """For each image and text, return the log-probability that a caption begins with the text."""


def _wins(margins: Floats) -> float:
    """Return the share of the margins that are above zero. A tie counts half."""
    return float(np.where(np.abs(margins) < TIE, 0.5, margins > 0).mean())


def _differing_words(pair: MinimalPair) -> Counter[str]:
    true, false = Counter(words(pair.caption)), Counter(words(pair.negative))
    return (true - false) + (false - true)


def contrast(pairs: Sequence[MinimalPair], likelihood: Likelihood, seed: int = 0) -> Scores:
    """Compare each true caption with its negative, on the right picture and on the wrong ones.

    A minimal pair is left out, and counted, if it differs in a word that the model cannot write.
    """
    kept = [pair for pair in pairs if all(map(likelihood.knows, _differing_words(pair)))]
    details = {"minimal_pairs": len(kept), "left_out": len(pairs) - len(kept)}
    if not kept:
        return Scores(0, {}, details=details)
    cases = sorted(
        {(i, text) for p in kept for i in (p.image, *p.others) for text in (p.caption, p.negative)}
    )
    found = dict(zip(cases, likelihood(cases), strict=True))
    # An image's minimal pairs are not independent, so the intervals resample images.
    row_of = {image: row for row, image in enumerate(sorted({pair.image for pair in kept}))}
    totals = np.zeros((len(row_of), 4))
    for pair in kept:
        margins = np.array(
            [found[i, pair.caption] - found[i, pair.negative] for i in (pair.image, *pair.others)]
        )
        right, wrong = margins[:1], margins[1:]
        totals[row_of[pair.image]] += 1, _wins(right), _wins(wrong), _wins(right - wrong)
    counts, *wins = totals.T
    names = ACCURACY, SHUFFLED, PREFERENCE
    measures = {name: share(own, counts) for name, own in zip(names, wins, strict=True)}
    estimates = Bootstrap(len(row_of), seed).each(measures)
    estimates[GAIN] = estimates[ACCURACY] - estimates[SHUFFLED]
    return Scores(len(row_of), estimates, details=details)
