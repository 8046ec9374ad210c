"""The caption prior p(c) of RAC's equation 16: one LSTM that never sees the image.

`plain/prior.py` has the same model for one caption, a step at a time.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.base import Captioner, ModelOptions, NetworkConfig, State
from captioning.models.recurrence import Dropout, Shared, advance, carry, gate_map, recur


class PriorTables(NamedTuple):
    word_gates: Tensor  # [words, 4 × hidden]
    state: Shared
    output: Shared


class Prior(Captioner[None, PriorTables]):
    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: ModelOptions
    ) -> None:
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

    def tables(self) -> PriorTables:
        return PriorTables(
            self.word(self.embedding.weight),
            Shared(self.state.weight),
            Shared(self.output.weight),
        )

    def step(
        self,
        tables: PriorTables,
        memory: None,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        past = None if state is None else carry(tables.state, state[0], state[1], parents)
        h, c = advance(self.lstm, past, tables.word_gates.index_select(0, words))
        return tables.output(h).add_(self.output.bias), (h, c)
