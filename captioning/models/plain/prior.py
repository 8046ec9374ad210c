"""The caption prior p(c) of RAC's equation 16."""

from collections.abc import Sequence

import torch
from torch import Tensor

from captioning.batches.vocabulary import START
from captioning.models.plain.layers import lstm
from captioning.models.prior import Prior


def log_probabilities(model: Prior, words: Sequence[int]) -> Tensor:
    h = c = torch.zeros(model.network.hidden)
    logits = []
    for word in [START, *words]:
        h, c = lstm([model.word, model.state], [model.embedding.weight[word], h], c)
        logits.append(model.output(h))
    return torch.stack(logits).log_softmax(1)
