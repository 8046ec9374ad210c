"""BUTR (Nikolaus et al. 2019), which RAC calls UR: a model that generates captions and ranks them.

Shapes: B images, M regions, R rows, N tokens, H hidden units, A attention units, V words.

The first LSTM reads only the words. Its last state is the caption's embedding, for ranking. Each of
its states is also the attention query for the second LSTM, which generates the caption. There is no
scheduled sampling, since the ranking loss needs the true caption.
`plain/butr.py` has the same model for one caption, a step at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.devices import mixed_precision
from captioning.base.errors import at_least
from captioning.batches.packing import ImageBatch, Layout, Packed, pack, to_device
from captioning.batches.vocabulary import END
from captioning.models.base import Captioner, NetworkConfig, State
from captioning.models.gradnorm import GradNorm
from captioning.models.recurrence import Dropout, Shared, advance, attend, carry, gate_map, recur


@dataclass(frozen=True)
class ButrOptions:
    margin: float = 0.2
    alpha: float = 2.5  # how strongly GradNorm favours the task that is learning more slowly

    def __post_init__(self) -> None:
        at_least(0, self, "margin", "alpha")


@dataclass(frozen=True)
class ButrMemory:
    regions: Tensor  # [B, M, H], in the joint image-text space
    mask: Tensor | None  # [B, M]
    keys: Tensor  # [B, M, A]
    gates: Tensor  # [B, M, 4H]: each region's term in the second LSTM


class ButrTables(NamedTuple):
    word_gates: Tensor  # [V, 4H]: each word's term in the first LSTM
    read_state: Shared
    write_state: Shared
    output: Shared


def ranking_loss(similarity: Tensor, owner: Tensor, margin: float) -> Tensor:
    """Return the hinge loss on each caption's hardest negative image and hardest negative caption.

    `similarity` [R, B] has the cosines of captions and images, and `owner` each caption's image.
    Other captions of the same image do not count as negatives.
    """
    own = owner[:, None] == torch.arange(similarity.shape[1], device=owner.device)
    matched = similarity.gather(1, owner[:, None])[:, 0]
    others = similarity.masked_fill(own, -torch.inf)
    hardest = torch.stack([others.amax(1), others.amax(0)[owner]])
    return (margin + hardest - matched).relu().sum(0).mean()


class Butr(Captioner[ButrMemory, ButrTables]):
    Options = ButrOptions
    options: ButrOptions

    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: ButrOptions
    ) -> None:
        super().__init__(network, words, width, options)
        hidden = network.hidden
        self.dropout = Dropout(network.dropout)
        # Layers that ranking and generation share
        self.embedding = nn.Embedding(words, network.embedding)
        self.read_word = gate_map(network.embedding, hidden, bias=True)
        self.read_state = gate_map(hidden, hidden)
        self.project_region = nn.Linear(width, hidden)
        # Ranking
        self.project_caption = nn.Linear(hidden, hidden)
        self.pool = nn.Linear(hidden, 1, bias=False)
        # Generation
        self.key = nn.Linear(hidden, network.attention)
        self.query = nn.Linear(hidden, network.attention, bias=False)
        self.score = nn.Linear(network.attention, 1, bias=False)
        self.write_state = gate_map(hidden, hidden)
        self.write_text = gate_map(hidden, hidden)
        self.write_region = gate_map(hidden, hidden, bias=True)
        self.output = nn.Linear(hidden, words)
        self.balance = GradNorm(2, options.alpha)

    def encode(self, images: ImageBatch) -> ButrMemory:
        regions = self.dropout(self.project_region(self.features(images)[0]))
        return ButrMemory(regions, images.mask, self.key(regions), self.write_region(regions))

    def read(self, captions: Packed) -> Tensor:
        """Run the first LSTM over the captions, and return its state [N, H] at every token."""
        gates = self.read_word(self.dropout(self.embedding(captions.inputs)))
        return recur(self.lstm, gates, self.read_state.weight, captions.sizes)

    def attend_to_regions(
        self, memory: ButrMemory, layout: Layout, text: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Attend to the regions. Return the second LSTM's input gates and the attention α."""
        alpha = attend(self.query(text), memory.keys, self.score.weight[0], memory.mask, layout)
        return layout.mix(alpha, memory.gates) + self.write_text(text), alpha

    def write(self, memory: ButrMemory, captions: Packed, text: Tensor) -> Tensor:
        """Run the second LSTM over the first LSTM's states `text`, and return the logits [N, V]."""
        gates, _ = self.attend_to_regions(memory, captions.tokens, text)
        states = recur(self.lstm, gates, self.write_state.weight, captions.sizes)
        logits: Tensor = self.output(self.dropout(states))
        return logits

    def predict(self, memory: ButrMemory, captions: Packed) -> Tensor:
        return self.write(memory, captions, self.read(captions))

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        _, alpha = self.attend_to_regions(self.encode(images), captions.tokens, self.read(captions))
        return {"regions": alpha}

    def image_vectors(self, memory: ButrMemory) -> Tensor:
        scores = self.pool(memory.regions).float()
        if memory.mask is not None:
            scores = scores.masked_fill(~memory.mask[..., None], -torch.inf)
        return F.normalize((scores.softmax(1) * memory.regions).sum(1))

    def caption_vectors(self, captions: Sequence[Sequence[int]]) -> Tensor:
        targets = [[*words, END] for words in captions]
        packed = pack(targets, np.arange(len(targets)), len(targets)).captions
        packed = to_device(packed, self.device)
        vectors = F.normalize(self.project_caption(self.read(packed)[packed.last]))
        return packed.rows.spread(vectors)[:, 0]

    def cosines(self, memory: ButrMemory, captions: Packed, text: Tensor) -> Tensor:
        """Return the cosine similarity [R, B] of every caption with every image."""
        said = F.normalize(self.project_caption(text[captions.last]).float())
        # A matrix product would run in bf16 on a GPU, which keeps only two digits.
        return (said[:, None] * self.image_vectors(memory)).sum(2)

    def losses(self, images: ImageBatch, captions: Packed) -> tuple[Tensor, Tensor]:
        """Return the generation loss and the ranking loss."""
        memory, text = self.encode(images), self.read(captions)
        logits = captions.biased(self.write(memory, captions, text))
        generation = F.cross_entropy(logits, captions.targets)
        similarity = self.cosines(memory, captions, text)
        return generation, ranking_loss(similarity, captions.rows.image, self.options.margin)

    def backward(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        with mixed_precision(images.regions.device):
            losses = self.losses(images, captions)
        layers = (self.embedding, self.read_word, self.read_state, self.project_region)
        shared = [parameter for layer in layers for parameter in layer.parameters()]
        self.balance.backward(losses, list(self.parameters()), shared)
        return losses[0].detach()

    def probe(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Return whether each caption ranks its own image first, and the ranking loss's weight."""
        picked = self.cosines(self.encode(images), captions, self.read(captions)).argmax(1)
        return {
            "ranked_first": picked == captions.rows.image,
            "ranked_first_by_chance": torch.full(picked.shape, 1 / captions.rows.images),
            "ranking_weight": self.balance.weights[1:],
        }

    def tables(self) -> ButrTables:
        layers = (self.read_state, self.write_state, self.output)
        read, write, output = (Shared(layer.weight) for layer in layers)
        return ButrTables(self.read_word(self.embedding.weight), read, write, output)

    def step(
        self,
        tables: ButrTables,
        memory: ButrMemory,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        reading = writing = None
        if state is not None:
            h1, c1, h2, c2 = state
            reading = carry(tables.read_state, h1, c1, parents)
            writing = carry(tables.write_state, h2, c2, parents)
        h1, c1 = advance(self.lstm, reading, tables.word_gates.index_select(0, words))
        gates, _ = self.attend_to_regions(memory, layout, h1)
        h2, c2 = advance(self.lstm, writing, gates)
        return tables.output(h2).add_(self.output.bias), (h1, c1, h2, c2)
