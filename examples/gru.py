"""A captioner of your own: one GRU that attends to the regions.

    models:
      gru:
        architecture: examples.gru:Gru
        options: {tied: true}
        systems: {gru: {beam: 5}}

B images, M regions, R rows (captions or beams), H hidden units, V words.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

import captioning


@dataclass(frozen=True)
class GruOptions:
    tied: bool = False  # share one matrix between the word embedding and the output layer


class Gru(captioning.Model):
    Options = GruOptions

    def __init__(self, network: Any, words: int, width: int, options: GruOptions) -> None:
        super().__init__(network, words, width, options)
        size, hidden = network.embedding, network.hidden
        self.dropout = nn.Dropout(network.dropout)
        self.embedding = nn.Embedding(words, size)
        self.region = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), self.dropout)
        self.key = nn.Linear(hidden, hidden)
        self.cell = nn.GRUCell(size + hidden, hidden)
        self.join = nn.Sequential(nn.Linear(2 * hidden, size), nn.Tanh(), self.dropout)
        self.output = nn.Linear(size, words)
        if options.tied:
            self.embedding.weight = self.output.weight

    def start_from(self, frequencies: Tensor) -> None:
        """Start the output bias at the words' log frequencies, so training need not learn them."""
        self.output.bias.copy_(frequencies.log())

    def encode(self, regions: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        values = self.region(regions)  # [B, M, H]
        mean = (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)  # [B, H]
        return values, self.key(values), mask, mean

    def step(
        self, image: tuple[Tensor, ...], words: Tensor, state: tuple[Tensor, ...] | None
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        values, keys, mask, mean = image
        hidden, seen = state or (torch.zeros_like(mean), mean)  # [R, H] each
        hidden = self.cell(torch.cat([self.dropout(self.embedding(words)), seen], 1), hidden)
        scores = (keys @ hidden[..., None])[..., 0] / hidden.shape[1] ** 0.5  # [R, M]
        weights = scores.masked_fill(~mask, -torch.inf).softmax(1)
        seen = (weights[:, None] @ values)[:, 0]
        return self.output(self.join(torch.cat([hidden, seen], 1))), (hidden, seen)  # [R, V]
