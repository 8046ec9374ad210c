"""UpDown (Anderson et al. 2018), numbered as equations 6 to 10 of RAC (Shi et al. 2021).

Shapes: B images, M regions, R rows, N tokens, H hidden units, A attention units, V words.

An LSTM's gates are a sum with one term for each input. So each input has its own matrix here, and
the terms that do not depend on the recurrence are computed outside the time loop.
`plain/updown.py` has the same equations for one caption, a step at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.devices import send
from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.attentive import Attentive, RegionMemory
from captioning.models.base import ModelOptions, NetworkConfig, State
from captioning.models.recurrence import Dropout, Shared, advance, attend, carry, draw, gate_map


@dataclass(frozen=True)
class UpDownMemory(RegionMemory):
    keys: Tensor  # [B, M, A]: W_ra r_i
    mean_gates: Tensor  # [B, 4H]: the mean region's term in equation 6
    region_gates: Callable[[Tensor, Layout], Tensor]  # maps α to the term of r̂ in equation 10


@dataclass(frozen=True)
class RecurrentWeights:
    """The matrices that every step uses."""

    bottom_state: Shared
    query: Shared
    top_state: Shared
    top_bottom: Shared


class UpDownTables(NamedTuple):
    recurrent: RecurrentWeights
    word_gates: Tensor  # [V, 4H]: each word's term in equation 6
    output: Shared


class UpDown(Attentive[UpDownMemory, UpDownTables]):
    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: ModelOptions
    ) -> None:
        super().__init__(network, words, width, options)
        hidden = network.hidden
        self.dropout = Dropout(network.dropout)
        self.embedding = nn.Embedding(words, network.embedding)
        self.project_region = nn.Linear(width, hidden)
        self.project_mean = nn.Linear(width, hidden)
        # Equation 6
        self.bottom_state = gate_map(2 * hidden, hidden)
        self.bottom_mean = gate_map(hidden, hidden, bias=True)
        self.bottom_word = gate_map(network.embedding, hidden)
        # Equation 7: W_ra, W_ha, W_a
        self.key = nn.Linear(hidden, network.attention)
        self.query = nn.Linear(hidden, network.attention, bias=False)
        self.score = nn.Linear(network.attention, 1, bias=False)
        # Equation 10
        self.top_state = gate_map(hidden, hidden)
        self.top_bottom = gate_map(hidden, hidden)
        self.top_region = gate_map(hidden, hidden, bias=True)
        self.output = nn.Linear(hidden, words)

    def embed(self, words: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(words).relu())
        return embedded

    def encode_regions(self, images: ImageBatch, many_tokens: bool) -> UpDownMemory:
        features, mean = self.features(images)
        regions = self.dropout(self.project_region(features).relu_())
        mean_gates = self.bottom_mean(self.dropout(self.project_mean(mean).relu_()))

        # Equation 9, and the term of r̂ in equation 10. Since α sums to one, W(Σ α r) + b = Σ α (W
        # r + b).
        if many_tokens:
            projected = Shared(self.top_region(regions).mT)

            def region_gates(alpha: Tensor, layout: Layout) -> Tensor:
                return layout.collect(projected(layout.spread(alpha)))
        else:
            project = Shared(self.top_region.weight)

            def region_gates(alpha: Tensor, layout: Layout) -> Tensor:
                return project(layout.mix(alpha, regions)) + self.top_region.bias

        return UpDownMemory(regions, images.mask, self.key(regions), mean_gates, region_gates)

    def recurrent(self) -> RecurrentWeights:
        layers = (self.bottom_state, self.query, self.top_state, self.top_bottom)
        return RecurrentWeights(*(Shared(layer.weight) for layer in layers))

    def cell(
        self,
        weights: RecurrentWeights,
        memory: UpDownMemory,
        layout: Layout,
        gates: Tensor,
        state: State | None,
        parents: Tensor | None = None,
    ) -> tuple[State, Tensor]:
        """Run both LSTMs for one step. Return the new state (h¹, c¹, h², c²) and the attention α.

        `gates` is the sum of the word's and the mean region's terms in equation 6.
        """
        bottom = top = None
        if state is not None:
            h1, c1, h2, c2 = state
            bottom = carry(weights.bottom_state, torch.cat([h1, h2], 1), c1, parents)
            top = carry(weights.top_state, h2, c2, parents)
        h1, c1 = advance(self.lstm, bottom, gates)  # equation 6
        query = weights.query(h1)
        alpha = attend(query, memory.keys, self.score.weight[0], memory.mask, layout)  # 7, 8
        gates = weights.top_bottom(h1).add_(memory.region_gates(alpha, layout))  # equation 9
        h2, c2 = advance(self.lstm, top, gates)  # equation 10
        return (h1, c1, h2, c2), alpha

    def unroll(
        self, memory: UpDownMemory, captions: Packed, sampling: float = 0
    ) -> tuple[Tensor, Tensor]:
        """Return h² [N, H] and α [N, M] at every token, with teacher forcing."""
        weights, inputs = self.recurrent(), self.bottom_word(self.embed(captions.inputs))
        inputs = inputs + memory.mean_gates.index_select(0, captions.tokens.image)
        word_gates = Shared(self.bottom_word.weight) if sampling else None
        state: State | None = None
        tops: list[Tensor] = []
        alphas: list[Tensor] = []
        for gates in inputs.split(captions.sizes):
            layout = captions.rows[: len(gates)]
            if state is not None and len(state[0]) > len(gates):
                state = tuple(part[: len(gates)] for part in state)
            if word_gates and tops:
                gates = self.resample(
                    word_gates,
                    memory,
                    layout,
                    gates,
                    tops[-1],
                    alphas[-1],
                    sampling,
                    captions.padded,
                )
            state, alpha = self.cell(weights, memory, layout, gates, state)
            tops.append(state[2])
            alphas.append(alpha)
        return torch.cat(tops), torch.cat(alphas)

    def resample(
        self,
        word_gates: Shared,
        memory: UpDownMemory,
        layout: Layout,
        gates: Tensor,
        h2: Tensor,
        alpha: Tensor,
        chance: float,
        fixed: bool,
    ) -> Tensor:
        """Apply scheduled sampling to one step's input `gates`.

        With probability `chance`, a row's gates are replaced by those of a word sampled from the
        model.
        """
        if fixed:  # shapes must not vary, so sample for every row and select on the device
            words = self.draw(memory, layout, h2, alpha)
            own = word_gates(self.embed(words)) + memory.mean_gates.index_select(0, layout.image)
            return own.where(torch.rand(len(own), 1, device=own.device) < chance, gates)
        # The CPU picks the rows, so that it need not wait for the GPU.
        picked = (torch.rand(len(gates)) < chance).nonzero()[:, 0]
        if not len(picked):
            return gates
        rows = send(picked, gates.device)
        words = self.draw(memory, layout[rows], h2[rows], alpha[rows])
        own = word_gates(self.embed(words)) + memory.mean_gates[layout.image[rows]]
        return gates.index_copy(0, rows, own)

    @torch.no_grad()
    def draw(self, memory: UpDownMemory, layout: Layout, h2: Tensor, alpha: Tensor) -> Tensor:
        return draw(self.logits(memory, layout, h2, alpha))

    def loss(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        """Return the cross-entropy per token (equation 2)."""
        memory = self.encode(images)
        logits = self.logits(memory, captions.tokens, *self.unroll(memory, captions, sampling))
        return F.cross_entropy(captions.biased(logits), captions.targets)

    def tables(self) -> UpDownTables:
        every_word = torch.arange(self.words, device=self.device)
        return UpDownTables(
            self.recurrent(),
            self.bottom_word(self.embed(every_word)),
            Shared(self.output.weight),
        )

    def step(
        self,
        tables: UpDownTables,
        memory: UpDownMemory,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        weights, word_gates, output = tables
        gates = word_gates.index_select(0, words)
        gates += memory.mean_gates.index_select(0, layout.image)
        state, alpha = self.cell(weights, memory, layout, gates, state, parents)
        return self.edit(output(state[2]).add_(self.output.bias), memory, layout, alpha), state
