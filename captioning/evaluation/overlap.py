"""BLEU, METEOR, ROUGE-L and CIDEr, with the same values as pycocoevalcap."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import batched, count, groupby

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.meteor.meteor import METEOR_JAR
from pycocoevalcap.rouge.rouge import Rouge

from captioning.base.progress import progress
from captioning.batches.corpus import Ragged
from captioning.evaluation.cider import Cider
from captioning.evaluation.java import bundled, run_java
from captioning.evaluation.measures import Floats, Measure, corpus_score, mean
from captioning.evaluation.metric import Case, CaseMetric, Metric, Sample, Values

CIDER_BATCH = 1024

# METEOR 1.5's English parameters, and its weights for exact, stem, synonym and paraphrase matches.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])


def bleu_from_totals(totals: Floats, order: int) -> Floats:
    """Compute BLEU from summed counts.

    The columns are the matched n-grams for n = 1 to 4, all n-grams for n = 1 to 4, the caption's
    length, and the closest reference's length.
    """
    precision = (totals[:, :order] + 1e-15) / (totals[:, 4 : 4 + order] + 1e-9)
    ratio = (totals[:, 8] + 1e-15) / (totals[:, 9] + 1e-9)
    scores: Floats = precision.prod(1) ** (1 / order) * np.exp(np.minimum(1 - 1 / ratio, 0))
    return scores


def bleu(rows: Floats, order: int) -> Measure:
    return corpus_score(rows, partial(bleu_from_totals, order=order), evidence=order - 1)


class Bleu(CaseMetric):
    needs = ("java", "words")

    def score_cases(self, cases: Sequence[Case]) -> Mapping[str, Measure]:
        cooked = lru_cache(1)(cook_refs)  # the cases of one image are consecutive
        counts = (
            cook_test(text, cooked(tuple(truths)), "closest")
            for text, truths in progress(cases, "bleu", "image")
        )
        rows = np.array(
            [[*c["correct"], *c["guess"], c["testlen"], c["reflen"]] for c in counts], float
        )
        return {f"Bleu_{n}": bleu(rows, n) for n in (1, 2, 3, 4)}


class RougeL(CaseMetric):
    needs = ("java", "words")

    def score_cases(self, cases: Sequence[Case]) -> Mapping[str, Measure]:
        each = progress(cases, "rouge", "image")
        return {
            "ROUGE_L": mean([Rouge().calc_score([text], references) for text, references in each])
        }


def cider(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> list[dict[str, Measure]]:
    """Score each system's captions, one per image. The IDF weights are computed once for all systems."""
    ids: dict[str, int] = defaultdict(count().__next__)

    def numbered(texts: Iterable[str]) -> Ragged:
        return Ragged.of([ids[word] for word in text.split()] for text in texts)

    flat = numbered(text for truths in references for text in truths)
    scorer = Cider(flat, np.array([len(truths) for truths in references]))
    found = []
    for captions in systems:
        parts = batched(progress(range(len(captions)), "cider", "image"), CIDER_BATCH)
        scores = [scorer(numbered(captions[i] for i in part), np.array(part)) for part in parts]
        found.append({"CIDEr": mean(np.concatenate(scores), unit=1)})
    return found


class CiderD(Metric):
    title = "CIDEr"
    needs = ("java", "words", "several images")

    def score(self, sample: Sample) -> Values:
        return self.score_each([sample])[0]

    def score_each(self, samples: Sequence[Sample]) -> Sequence[Values]:
        alike = groupby(self.tools.tokenized(samples), lambda sample: sample.references)
        return [
            found for truths, own in alike for found in cider([s.captions for s in own], truths)
        ]


def meteor_statistics(cases: Sequence[Case]) -> Floats:
    """Run METEOR's jar, and return its alignment counts for each case.

    Columns come in (caption, reference) pairs: lengths, function words, and then content-word and
    function-word matches for each stage. One column of chunks and a pair of total matches follow.
    """
    jar = bundled("meteor", METEOR_JAR)
    command = ["-Xmx2G", "-jar", jar.name, "-", "-", "-stdio", "-l", "en", "-norm"]
    command += ["-a", "data/paraphrase-en.gz"]  # its default breaks on a space in the path
    lines = [
        " ||| ".join(["SCORE", *(part.replace("|||", "") for part in (*references, text))])
        for text, references in cases
    ]
    rows = np.array(
        [line.split() for line in run_java("METEOR", command, lines, jar.parent)], float
    )
    whole = (rows[:, 20] == 1) & (rows[:, 21:23] == rows[:, :2]).all(1)
    rows[whole, 20] = 0  # a perfect match is not fragmented
    return rows


def meteor_from_totals(totals: Floats) -> Floats:
    matches = totals[:, 4:20].reshape(-1, 4, 2, 2)  # draw, stage, kind of word, side
    matched = np.einsum("dtks,t,k->ds", matches, STAGE_WEIGHTS, [DELTA, 1 - DELTA])
    lengths = DELTA * (totals[:, :2] - totals[:, 2:4]) + (1 - DELTA) * totals[:, 2:4]
    with np.errstate(invalid="ignore", divide="ignore"):
        precision, recall = (matched / lengths).T
        fragmentation = totals[:, 20] / totals[:, 21:23].mean(1)
        f_mean = 1 / ((1 - ALPHA) / precision + ALPHA / recall)
        scores: Floats = np.nan_to_num(f_mean * (1 - GAMMA * fragmentation**BETA))
    return scores


def meteor(rows: Floats) -> Measure:
    return corpus_score(rows, meteor_from_totals, evidence=21)


class Meteor(CaseMetric):
    needs = ("java", "english")
    in_background = True

    def score_cases(self, cases: Sequence[Case]) -> Mapping[str, Measure]:
        return {"METEOR": meteor(meteor_statistics(cases))}
