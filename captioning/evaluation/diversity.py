"""How much an image's top K captions differ from each other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from captioning.base.progress import progress
from captioning.evaluation.measures import mean
from captioning.evaluation.metric import Metric, Sample, Values
from captioning.evaluation.overlap import bleu_from_totals
from captioning.language.tokens import words

type Grams = Counter[tuple[str, ...]]


def _grams(caption: Sequence[str]) -> list[Grams]:
    return [Counter(zip(*(caption[i:] for i in range(n)), strict=False)) for n in (1, 2, 3, 4)]


def _self_bleu(grams: Sequence[list[Grams]], lengths: Sequence[int]) -> float:
    """The mean BLEU-4 of each caption against the others. A caption of n < 4 words uses BLEU-n."""
    scores = []
    for index, own in enumerate(grams):
        others = [other for other in range(len(grams)) if other != index]
        matched = [
            sum(
                min(count, max(grams[o][n].get(gram, 0) for o in others))
                for gram, count in own[n].items()
            )
            for n in range(4)
        ]
        closest = min((abs(lengths[o] - lengths[index]), lengths[o]) for o in others)[1]
        totals = np.array([[*matched, *(part.total() for part in own), lengths[index], closest]])
        scores.append(bleu_from_totals(totals, min(max(lengths[index], 1), 4)))
    return float(np.mean(scores))


class Diversity(Metric):
    needs = ("ranked", "words")
    lower_is_better = ("self-BLEU",)

    def score(self, sample: Sample) -> Values:
        rows = []
        for texts in progress(sample.ranked, "diversity", "image"):
            captions = [words(text) for text in texts]
            grams, lengths = [_grams(caption) for caption in captions], [len(c) for c in captions]
            distinct = [
                len(set().union(*(own[n] for own in grams))) / max(sum(lengths), 1) for n in (0, 1)
            ]
            rows.append([*distinct, _self_bleu(grams, lengths) if len(captions) > 1 else np.nan])
        return dict(zip(("Div-1", "Div-2", "self-BLEU"), map(mean, np.array(rows).T), strict=True))
