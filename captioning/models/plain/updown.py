"""UpDown (Anderson et al. 2018), numbered as equations 6 to 10 of RAC (Shi et al. 2021)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from captioning.batches.vocabulary import START
from captioning.models.plain.layers import lstm
from captioning.models.updown import UpDown


class DecoderStep(NamedTuple):
    top: Tensor  # h²
    attended: Tensor  # r̂


def embed(model: UpDown, word: int) -> Tensor:
    return model.embedding.weight[word].relu()


def run(model: UpDown, features: Tensor, words: Sequence[int]) -> Iterator[DecoderStep]:
    """Feed START and then `words` to the decoder, and yield its output at each step."""
    regions = model.project_region(features).relu()
    mean = model.project_mean(features.mean(0)).relu()
    bottom = model.bottom_state, model.bottom_mean, model.bottom_word
    top = model.top_state, model.top_bottom, model.top_region
    h1 = c1 = h2 = c2 = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        h1, c1 = lstm(bottom, [h1, h2, mean, embed(model, word)], c1)  # (6)
        a = torch.cat(
            [model.score((model.key(r) + model.query(h1)).tanh()) for r in regions]
        )  # (7)
        alpha = a.softmax(0)  # (8)
        attended = alpha @ regions  # (9)
        h2, c2 = lstm(top, [h2, h1, attended], c2)  # (10)
        yield DecoderStep(h2, attended)


def log_probabilities(model: UpDown, features: Tensor, words: Sequence[int]) -> Tensor:
    logits = [model.output(step.top) for step in run(model, features, words)]
    return torch.stack(logits).log_softmax(1)
