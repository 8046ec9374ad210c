"""The transformer decoder (Vaswani et al. 2017), with torch's own attention and no cache."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import multi_head_attention_forward

from captioning.batches.vocabulary import START
from captioning.models.plain.updown import DecoderStep
from captioning.models.transformer import Transformer


def position(step: int, size: int) -> Tensor:
    """Return the sinusoidal position encoding of section 3.5."""
    angles = [step / 10_000 ** ((i - i % 2) / size) for i in range(size)]
    return torch.tensor([math.cos(x) if i % 2 else math.sin(x) for i, x in enumerate(angles)])


def attention(
    x: Tensor,
    source: Tensor,
    heads: int,
    weight: Tensor,
    query_bias: Tensor,
    out: nn.Linear,
    hidden: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return multi-head attention's output and its weights, averaged over heads (section 3.2).

    `weight` is W^Q, W^K and W^V, stacked.
    """
    mixed, alpha = multi_head_attention_forward(
        query=x,
        key=source,
        value=source,
        embed_dim_to_check=x.shape[1],
        num_heads=heads,
        in_proj_weight=weight,
        in_proj_bias=torch.cat([query_bias, torch.zeros(2 * len(query_bias))]),
        bias_k=None,
        bias_v=None,
        add_zero_attn=False,
        dropout_p=0,
        out_proj_weight=out.weight,
        out_proj_bias=out.bias,
        attn_mask=hidden,
    )
    assert alpha is not None
    return mixed, alpha


def run(model: Transformer, features: Tensor, words: Sequence[int]) -> Iterator[DecoderStep]:
    """Feed START and then `words`. r̂ is the regions weighted by the last layer's attention."""
    size, heads, count = model.network.hidden, model.options.heads, len(words) + 1
    x = model.project_word(model.embedding.weight[[START, *words]])
    x = x + torch.stack([position(step, size) for step in range(count)])
    regions, future = model.project_region(features), torch.ones(count, count).triu(1).bool()
    for layer in model.each_layer():
        y = layer.norms[0](x)
        said, _ = attention(y, y, heads, layer.own.weight, torch.zeros(size), layer.own_out, future)
        x = x + said
        y, weight = layer.norms[1](x), torch.cat([layer.query.weight, layer.region.weight])
        seen, alpha = attention(y, regions, heads, weight, layer.query.bias, layer.region_out)
        x = x + seen
        x = x + layer.feed(layer.norms[2](x))  # section 3.3
    return map(DecoderStep, model.norm(x), alpha @ regions)


def log_probabilities(model: Transformer, features: Tensor, words: Sequence[int]) -> Tensor:
    logits = [model.output(step.top) for step in run(model, features, words)]
    return torch.stack(logits).log_softmax(1)
