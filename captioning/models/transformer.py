"""A pre-norm transformer decoder that attends to the regions (Vaswani et al. 2017).

Shapes: B images, M regions, R rows, N tokens, T steps, H hidden units, K heads of D units.

Captions are padded only for self-attention. The regions' keys and values are computed once per
image. The decoding state is each layer's cache of self-attention keys and values.
`plain/transformer.py` has the same model for one caption, with no cache.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.errors import at_least, require
from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.attentive import Attentive, RegionMemory
from captioning.models.base import NetworkConfig, State
from captioning.models.recurrence import Dropout, follow


@dataclass(frozen=True)
class TransformerOptions:
    layers: int = 3
    heads: int = 8
    widening: int = 4  # the feed-forward block's width, as a multiple of the hidden size

    def __post_init__(self) -> None:
        at_least(1, self, "layers", "heads", "widening")


@dataclass(frozen=True)
class TransformerMemory(RegionMemory):
    layers: list[Tensor]  # [2, B, K, M, D]: the regions' keys and values


def positions(steps: Tensor, size: int) -> Tensor:
    """Return the sinusoidal position encodings [len(steps), size]."""
    units = torch.arange(size, device=steps.device)
    return (steps[:, None] / 10_000 ** (units // 2 * 2 / size) + units % 2 * torch.pi / 2).sin()


class DecoderLayer(nn.Module):
    def __init__(self, network: NetworkConfig, options: TransformerOptions) -> None:
        super().__init__()
        size, wide = network.hidden, network.hidden * options.widening
        self.heads, self.dropout = options.heads, Dropout(network.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(3))
        self.own, self.own_out = nn.Linear(size, 3 * size, bias=False), nn.Linear(size, size)
        self.query, self.region_out = nn.Linear(size, size), nn.Linear(size, size)
        self.region = nn.Linear(size, 2 * size, bias=False)
        self.feed = nn.Sequential(nn.Linear(size, wide), nn.ReLU(), nn.Linear(wide, size))

    def split(self, x: Tensor, parts: int) -> Tensor:
        """Split into heads: [rows, T, parts × H] becomes [parts, rows, K, T, D]."""
        return torch.unflatten(x, 2, (parts, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(
        self,
        x: Tensor,
        self_attention: Callable[[Tensor], Tensor],
        region_cache: Tensor,
        mask: Tensor | None,
        layout: Layout,
    ) -> tuple[Tensor, Tensor]:
        """Return the layer's output, and α: the attention to each region, averaged over heads."""
        x = x + self.dropout(self.own_out(self_attention(self.own(self.norms[0](x)))))
        (query,), (keys, values) = (
            self.split(layout.spread(self.query(self.norms[1](x))), 1),
            region_cache,
        )
        scores = query @ keys.mT / keys.shape[3] ** 0.5
        if mask is not None:
            scores = scores.masked_fill(~mask[:, None, None], -torch.inf)
        weights = scores.softmax(3)
        mixed = layout.collect((weights @ values).transpose(1, 2).flatten(2))
        x = x + self.dropout(self.region_out(mixed))
        return x + self.dropout(self.feed(self.norms[2](x))), layout.collect(weights.mean(1))


type TransformerTables = list[DecoderLayer]  # a transformer has nothing to precompute


class Transformer(Attentive[TransformerMemory, TransformerTables]):
    Options: ClassVar[type] = TransformerOptions
    options: TransformerOptions

    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: TransformerOptions
    ) -> None:
        super().__init__(network, words, width, options)
        size = network.hidden
        require(size % options.heads == 0, f"network.hidden, {size}, must be a multiple of heads")
        self.dropout = Dropout(network.dropout)
        self.embedding = nn.Embedding(words, network.embedding)
        self.project_word = nn.Linear(network.embedding, size)
        self.project_region = nn.Sequential(nn.Linear(width, size), nn.ReLU(), nn.LayerNorm(size))
        self.layers = nn.ModuleList(DecoderLayer(network, options) for _ in range(options.layers))
        self.norm = nn.LayerNorm(size)
        self.output = nn.Linear(size, words)

    def each_layer(self) -> list[DecoderLayer]:
        return list(self.layers)  # type: ignore[arg-type]

    def embed(self, words: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(words))
        return embedded

    def encode_regions(self, images: ImageBatch, many_tokens: bool) -> TransformerMemory:
        regions = self.dropout(self.project_region(self.features(images)[0]))
        region_cache = [
            layer.split(layer.region(regions), 2).contiguous() for layer in self.each_layer()
        ]
        return TransformerMemory(regions, images.mask, region_cache)

    def run(
        self,
        memory: TransformerMemory,
        layout: Layout,
        words: Tensor,
        steps: Tensor,
        self_attention: Callable[[int, Tensor], Tensor],
    ) -> tuple[Tensor, Tensor]:
        """Run all layers. Return the final hidden state, and the last layer's attention α."""
        x = self.project_word(self.embed(words)) + positions(steps, self.network.hidden)
        for index, (layer, region_cache) in enumerate(zip(self.layers, memory.layers, strict=True)):
            x, alpha = layer(x, partial(self_attention, index), region_cache, memory.mask, layout)
        return self.norm(x), alpha

    def unroll(self, memory: TransformerMemory, captions: Packed) -> tuple[Tensor, Tensor]:
        count, layers = len(captions.sizes), self.each_layer()
        rows = torch.cat([torch.arange(size, device=self.device) for size in captions.sizes])
        steps = torch.cat([rows.new_full((size,), t) for t, size in enumerate(captions.sizes)])
        padded = Layout(rows, rows * count + steps, captions.sizes[0], count)

        def self_attention(index: int, own: Tensor) -> Tensor:
            queries, keys, values = layers[index].split(padded.spread(own), 3)
            mixed = F.scaled_dot_product_attention(queries, keys, values, is_causal=True)
            return padded.collect(mixed.transpose(1, 2).flatten(2))

        return self.run(memory, captions.tokens, captions.inputs, steps, self_attention)

    def tables(self) -> TransformerTables:
        return self.each_layer()

    def step(
        self,
        tables: TransformerTables,
        memory: TransformerMemory,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        caches: list[Tensor] = []  # [R, 2, K, T, D] for each layer

        def self_attention(index: int, own: Tensor) -> Tensor:
            parts = tables[index].split(own[:, None], 3)
            cache = parts[1:].transpose(0, 1)
            if state is not None:
                cache = torch.cat([follow(state[index], parents), cache], 3)
            caches.append(cache)
            return F.scaled_dot_product_attention(parts[0], cache[:, 0], cache[:, 1]).flatten(1)

        steps = words.new_full((1,), state[0].shape[3] if state else 0)
        top, alpha = self.run(memory, layout, words, steps, self_attention)
        return self.logits(memory, layout, top, alpha), tuple(caches)
