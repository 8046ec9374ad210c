"""Epsilon sampling (Hewitt et al. 2022): draw each word from those whose probability is at least ε.

Shapes: B images, S samples of each, R rows, T steps, V words.

Every image uses the same random numbers, so its samples do not depend on its batch. At each step
those numbers are evenly spaced, so that few samples cover the distribution well.
"""

from itertools import batched

import numpy as np
import torch
from torch import Tensor

from captioning.base.devices import mixed_precision, send
from captioning.batches.packing import ImageBatch, Layout, to_device
from captioning.batches.vocabulary import END
from captioning.decoding.beam import BeamSearch, Hypothesis
from captioning.decoding.sampling import generate


def _points(samples: int, steps: int) -> Tensor:
    """Return [T, S] numbers between 0 and 1. Each row is a permutation of the same even grid."""
    grid = np.tile((np.arange(samples, dtype=np.float32) + 0.5) / samples, (steps, 1))
    return torch.from_numpy(np.random.default_rng(0).permuted(grid, axis=1))


@torch.inference_mode()
def epsilon_samples(
    search: BeamSearch, images: ImageBatch, samples: int, epsilon: float, max_words: int
) -> list[list[Hypothesis]]:
    """Sample from the search's model, under its rules. Samples that do not end are left out."""
    model, count, device = search.model, len(images.regions), images.regions.device
    points = send(_points(samples, max_words), device)
    scores = torch.zeros(count * samples, max_words, device=device)

    def pick(logits: Tensor, rows: Tensor, said: Tensor) -> Tensor:
        logits, step = logits.float(), said.shape[1]
        search.rules.apply(logits, said)
        chances = logits.softmax(1)
        least = chances.amax(1, keepdim=True).clamp(max=epsilon)
        reach = (chances * (chances >= least)).cumsum(1)
        words = torch.searchsorted(reach, points[step, rows % samples, None] * reach[:, -1:])
        scores[rows, step] = chances.gather(1, words)[:, 0].log()
        return words[:, 0]

    layout = to_device(Layout.of(np.repeat(np.arange(count), samples), count), device)
    shares = model.word_predictor(images) if model.word_predictor else None
    with mixed_precision(device):
        drawn = generate(
            model, search.tables, model.encode(images), layout, pick, max_words, shares
        )
    rows = zip(drawn, scores.tolist(), strict=True)
    return [
        [Hypothesis(words[:-1], sum(each[: len(words)])) for words, each in own if words[-1] == END]
        for own in batched(rows, samples)
    ]
