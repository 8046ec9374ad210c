"""The CIDEr-D reward of a self-critical batch, computed by our code and by pycocoevalcap's."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from captioning.batches.corpus import Ragged
from captioning.batches.vocabulary import END
from captioning.evaluation.cider import Cider, with_end
from measure import inputs

SAMPLES = 6  # captions per image: five samples and the greedy baseline


def reward_jobs(rng: np.random.Generator) -> tuple[Callable[[], Any], Callable[[], Any] | None]:
    """Return both jobs. N-gram frequencies are counted beforehand, on a set of COCO's size."""
    plain = inputs.captions(inputs.COCO_TRAIN * inputs.CAPTIONS, rng)
    references = with_end(plain, END)
    cider = Cider(references, np.full(inputs.COCO_TRAIN, inputs.CAPTIONS))
    images = np.repeat(rng.choice(inputs.COCO_TRAIN, inputs.IMAGES, replace=False), SAMPLES)
    samples = plain.take(images * inputs.CAPTIONS + rng.integers(inputs.CAPTIONS, size=len(images)))
    changed = rng.random(len(samples.values)) < 0.4
    samples = Ragged(
        np.where(changed, rng.permutation(samples.values), samples.values), samples.offsets
    )

    def ours() -> Any:
        return cider(with_end(samples, END), images)

    try:
        from pycocoevalcap.cider.cider_scorer import CiderScorer, precook
    except ImportError:
        return ours, None

    def text(words: Any) -> str:
        return " ".join(map(str, words.tolist()))

    def truths(image: int) -> list[str]:
        return [text(references[row]) for row in cider.rows[image]]

    ended = with_end(samples, END)
    batch = [(text(ended[row]), truths(image)) for row, image in enumerate(images.tolist())]
    wanted = {
        gram for sample, others in batch for said in (sample, *others) for gram in precook(said)
    }
    frequencies: Counter[tuple[str, ...]] = Counter()
    for image in range(inputs.COCO_TRAIN):
        frequencies.update(
            {gram for said in truths(image) for gram in wanted.intersection(precook(said))}
        )

    class BatchCiderScorer(CiderScorer):  # type: ignore[misc]
        # The original would treat the batch as the whole training set.
        ref_len = property(lambda _: math.log(inputs.COCO_TRAIN), lambda *_: None)

    known = defaultdict(int, frequencies)

    def theirs() -> Any:
        scorer = BatchCiderScorer()
        scorer.document_frequency = known
        for case in batch:
            scorer += case
        return scorer.compute_cider()

    return ours, theirs
