"""Detect when CIDEr is low because the captions and the references differ in length."""

import re
from collections.abc import Sequence

import numpy as np

from captioning.evaluation.cider import SIGMA
from captioning.evaluation.scores import Scores
from captioning.language.tokens import words

SEVERE = 0.25  # the share of CIDEr that the penalty leaves at a gap of 10 words
# Scores that do not depend on the captions' length.
ANY_LENGTH = re.compile(
    r"net_recall@\d+|pair_precision|CHAIRi|(Sentence)?(CLIP|SigLIP|Encoder)Score"
)
LENGTH_BOUND = re.compile(r"CIDEr\w*|Bleu_\d|ROUGE_L")  # scores that fall with any gap in length


def length_details(
    captions: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, float]:
    """Mean lengths in words, and the mean of the factor by which CIDEr-D penalises their gaps."""
    said = [len(words(text)) for text in captions]
    truths = [np.array([len(words(text)) for text in texts]) for texts in references]
    found = {"mean_length": np.mean(said)}
    if all(map(len, truths)):
        gaps = (own - length for own, length in zip(truths, said, strict=True))
        found["reference_length"] = np.mean([own.mean() for own in truths])
        found["length_penalty"] = np.mean([np.exp(-0.5 * (g / SIGMA) ** 2).mean() for g in gaps])
    return {key: float(value) for key, value in found.items()}


def length_mismatch(scores: Scores, whose: str = "the") -> str | None:
    """A sentence that names length as the cause of a low CIDEr, or None if length is not the cause."""
    details = scores.details
    if "CIDEr" not in scores.estimates or details.get("length_penalty", 1) >= SEVERE:
        return None
    said, truth = details["mean_length"], details["reference_length"]
    if said < 1:  # empty captions score 0 for having no words at all
        return None
    varied = ", but they differ widely from image to image" if abs(said - truth) < SIGMA else ""
    kept = details["length_penalty"]
    return (
        f"CIDEr is low because of length: {whose} captions average {said:.0f} words and the "
        f"references {truth:.0f}{varied}. CIDEr's penalty for that difference leaves "
        f"{'under 1%' if kept < 0.01 else f'about {kept:.0%}'} of the score, however correct a caption is."
    )
