"""The transformer on one caption, with torch's own attention and no cache."""

import math

import torch
from torch.nn.functional import multi_head_attention_forward

from captioning.batches.vocabulary import START


def attention(query, source, heads, weights, query_bias, out, mask=None):
    bias = torch.cat([query_bias, torch.zeros(2 * len(query_bias))])
    return multi_head_attention_forward(
        *(query, source, source, query.shape[1], heads, weights, bias, None, None, False, 0.0),
        *(out.weight, out.bias),
        attn_mask=mask,
    )


def run(model, features, words):
    """The top state and r̂ at each step."""
    size, heads, count = model.network.hidden, model.options.heads, len(words) + 1
    waves = [
        [(math.cos if i % 2 else math.sin)(t / 10_000 ** ((i - i % 2) / size)) for i in range(size)]
        for t in range(count)
    ]
    x = model.project_word(model.embedding.weight[[START, *words]]) + torch.tensor(waves)
    regions, future = model.project_region(features), torch.ones(count, count).triu(1).bool()
    for layer in model.layers:
        y = layer.norms[0](x)
        x = (
            x
            + attention(y, y, heads, layer.own.weight, torch.zeros(size), layer.own_out, future)[0]
        )
        weights = torch.cat([layer.query.weight, layer.region.weight])
        seen, alpha = attention(
            layer.norms[1](x), regions, heads, weights, layer.query.bias, layer.region_out
        )
        x = x + seen
        x = x + layer.feed(layer.norms[2](x))
    return zip(model.norm(x), alpha @ regions, strict=True)
