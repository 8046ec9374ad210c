"""BUTR (Nikolaus et al. 2019), which RAC calls UR."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from captioning.batches.vocabulary import START
from captioning.models.butr import Butr
from captioning.models.plain.layers import lstm


def read(model: Butr, words: Sequence[int]) -> Iterator[Tensor]:
    """Yield the states of the first LSTM, which reads only the words."""
    h = c = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        h, c = lstm([model.read_word, model.read_state], [model.embedding.weight[word], h], c)
        yield h


def log_probabilities(model: Butr, features: Tensor, words: Sequence[int]) -> Tensor:
    """Generation: each state of the first LSTM is the attention query for the second LSTM."""
    regions, logits = model.project_region(features), []
    second = model.write_region, model.write_text, model.write_state
    h = c = torch.zeros(model.network.hidden)
    for text in read(model, words):
        alpha = model.score((model.key(regions) + model.query(text)).tanh())[:, 0].softmax(0)
        h, c = lstm(second, [alpha @ regions, text, h], c)
        logits.append(model.output(h))
    return torch.stack(logits).log_softmax(1)


def cosine(model: Butr, features: Tensor, words: Sequence[int]) -> Tensor:
    """Ranking: return the cosine between the pooled regions and the first LSTM's last state."""
    regions = model.project_region(features)
    image = model.pool(regions)[:, 0].softmax(0) @ regions
    *_, last = read(model, words)
    return torch.cosine_similarity(image, model.project_caption(last), 0)
