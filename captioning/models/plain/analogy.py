"""RAC's analogical reasoning editor (Shi et al. 2021, section 3.4): equations 11 to 14."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from captioning.models.analogy import Analogy
from captioning.models.analogy_transformer import AnalogyTransformer
from captioning.models.plain import transformer, updown

type Model = Analogy | AnalogyTransformer


class Prototype(NamedTuple):
    features: Tensor
    words: Sequence[int]
    is_entity: Sequence[bool]


class AnalogyPair(NamedTuple):
    entity: Tensor  # e_i
    attended: Tensor  # r̂'_i


def run(model: Model, features: Tensor, words: Sequence[int]) -> Iterator[updown.DecoderStep]:
    if isinstance(model, Analogy):
        return updown.run(model, features, words)
    return transformer.run(model, features, words)


def embed(model: Model, word: int) -> Tensor:
    return updown.embed(model, word) if isinstance(model, Analogy) else model.embedding.weight[word]


def entity_pairs(model: Model, prototypes: Sequence[Prototype]) -> Iterator[AnalogyPair]:
    """Yield each entity word of the prototypes, with the feature attended to when predicting it."""
    for features, words, is_entity in prototypes:
        with torch.set_grad_enabled(model.options.prototype_gradients):
            steps = list(run(model, features, words[:-1]))
        for word, wanted, step in zip(words, is_entity, steps, strict=True):
            if wanted:
                yield AnalogyPair(embed(model, word), step.attended)


def analogy(model: Model, attended: Tensor, pairs: Sequence[AnalogyPair]) -> Tensor:
    """Return r̃: the entities' embeddings, weighted by how similar their regions are to r̂."""
    if not pairs:
        return torch.zeros(model.network.embedding)
    entities = torch.stack([pair.entity for pair in pairs])
    if model.options.pooling == "mean":  # the ablation of section 4.4.2
        return entities.mean(0)
    query, keys = model.pair_query(attended), [model.pair_key(pair.attended) for pair in pairs]
    b = torch.cat([model.pair_score((query + key).tanh()) for key in keys])  # (11)
    beta = b.softmax(0)  # (12)
    return beta @ entities  # (13)


def log_probabilities(
    model: Model, features: Tensor, prototypes: Sequence[Prototype], words: Sequence[int]
) -> Tensor:
    pairs = list(entity_pairs(model, prototypes))
    weight = torch.cat([model.output.weight, model.pair_output.weight], 1)
    logits = [
        weight @ torch.cat([h2, analogy(model, attended, pairs)]) + model.output.bias
        for h2, attended in run(model, features, words)
    ]
    return torch.stack(logits).log_softmax(1)  # (14)
