"""The caption prior p(c) of RAC's equation 16: one LSTM that never sees the image."""

from typing import Any

import torch
from torch import Tensor, nn

from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.base import Captioner, NetworkConfig, State
from captioning.models.recurrence import Dropout, Shared, gate_map, recur


class Prior(Captioner):
    def __init__(self, network: NetworkConfig, words: int, width: int, options: Any) -> None:
        super().__init__(network, words, width, options)
        self.dropout = Dropout(network.dropout)
        self.embedding = nn.Embedding(words, network.embedding)
        self.word = gate_map(network.embedding, network.hidden, bias=True)
        self.state = gate_map(network.hidden, network.hidden)
        self.output = nn.Linear(network.hidden, words)

    def encode(self, images: ImageBatch) -> None:
        return None

    def predict(self, memory: None, captions: Packed) -> Tensor:
        gates = self.word(self.dropout(self.embedding(captions.inputs)))
        states = recur(self.lstm, gates, self.state.weight, captions.sizes)
        logits: Tensor = self.output(self.dropout(states))
        return logits

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        count = images.regions.shape[1]
        return {"regions": torch.full((len(captions.targets), count), 1 / count)}

    def tables(self) -> tuple[Tensor, Shared, Shared]:
        return (
            self.word(self.embedding.weight),
            Shared(self.state.weight),
            Shared(self.output.weight),
        )

    def step(
        self,
        tables: tuple[Tensor, Shared, Shared],
        memory: None,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        word_gates, recurrent, output = tables
        gates, cell = word_gates.index_select(0, words), None
        if state is not None:
            past, cell = (
                x if parents is None else x[parents] for x in (recurrent(state[0]), state[1])
            )
            gates += past
        h, cell = self.lstm(gates, cell)
        return output(h).add_(self.output.bias), (h, cell)
