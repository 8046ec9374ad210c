"""Gather what `caption --explain` shows about one caption.

Nothing is searched again. The explanation is made from the hypothesis that is printed, and from the
notes that the search and the re-ranker left on it, so it cannot be about another caption.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from captioning.batches.loader import Loader
from captioning.batches.packing import ImageBatch, pack, to_device
from captioning.decoding.beam import Hypothesis
from captioning.decoding.trace import Trace, trace
from captioning.exported.index import PrototypeIndex
from captioning.models.base import Captioner
from captioning.systems.components import Components


class Prediction(NamedTuple):
    """The word predictor's part in one word of a caption."""

    share: float  # of the picture's captions that are expected to have the word
    factor: float  # by which the word's odds were multiplied


@dataclass(frozen=True)
class Explanation:
    words: list[str]  # one for each step of the trace
    notes: tuple[str, ...]
    trace: Trace
    boxes: list[list[float]]
    detected: list[list[float]]  # those of the boxes that a detector found
    prototypes: list[tuple[str, list[str]]]  # each prototype's file name and caption
    pairs: list[tuple[int, str]]  # for each column of the trace's pairs: prototype and word
    shares: dict[str, float]  # of every content word; empty if the model has no word predictor
    predictions: dict[int, Prediction]  # by the position of each content word in the caption


@torch.no_grad()
def _predicted(
    model: Captioner, image: ImageBatch, words: list[int]
) -> tuple[dict[str, float], dict[int, Prediction]]:
    if not (predictor := model.word_predictor):
        return {}, {}
    shares = predictor(to_device(image, model.device))
    caption = to_device(pack([words], [0], 1).captions, model.device)
    factors = predictor.packed_bias(shares, caption).exp()
    return dict(zip(predictor.words, shares[0].tolist(), strict=True)), {
        step: Prediction(float(shares[0, content]), float(factors[step, words[step]]))
        for step, content in enumerate(predictor.word_of[words].tolist())
        if content < len(predictor.words)
    }


def explain_caption(
    components: Components,
    index: PrototypeIndex | None,
    loader: Loader,
    image: int,
    caption: Hypothesis,
) -> Explanation:
    batch = loader.images(np.array([image]))
    found = trace(components.model, batch, caption.words)
    regions, prototypes = loader.store[image], []
    if index and loader.prototypes is not None:
        rows = [row for row in loader.prototypes[image].tolist() if row >= 0]
        files = (index.images.files[loader.corpus.images[row]] for row in rows)
        prototypes = list(zip(files, loader.corpus.spelled(rows), strict=True))
    return Explanation(
        components.tokenizer.decode(caption.words),
        caption.notes,
        found,
        regions.boxes.tolist(),
        regions.boxes[regions.classes >= 0].tolist(),
        prototypes,
        [(prototype, components.spelled([word])) for prototype, word in found.pairs],
        *_predicted(components.model, batch, caption.words),
    )
