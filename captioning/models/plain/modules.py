"""Compositional neural module networks (CNM; Tian and Oh 2019).

The paper does not number its equations. Here (3.1a) is the first one displayed in section 3.1.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, layer_norm, linear

from captioning.batches.vocabulary import START
from captioning.models.modules import OBJECTS, Modules
from captioning.models.plain.layers import lstm


class Composition(NamedTuple):
    vector: Tensor  # ĉ
    distributions: list[Tensor]  # P^m, for each module
    attention: Tensor  # α̂: over the modules, and then the initial estimate


class CnmStep(NamedTuple):
    initial: Tensor  # the V-LSTM's logits
    final: Tensor  # the S-LSTM's logits
    composition: Composition | None  # if there are modules


def module_lists(model: Modules) -> list[list[int]]:
    return [words for name, words in model.lists.items() if name != OBJECTS]


def detections(model: Modules, features: Tensor) -> list[Tensor]:
    """Return the object probabilities of section 3.2: P_or, and P_att if the detector is stacked."""
    if not model.detector:
        return []
    p = model.detector.regions(layer_norm(features, [model.width])).sigmoid()
    found = [1 - (1 - p).prod(0)]  # (3.2a)
    if model.detector.whole:
        found.append(model.detector.whole(features.mean(0)).sigmoid())  # (3.2b)
    return found


def compose(model: Modules, inputs: Tensor, hs: Tensor, initial: Tensor) -> Composition:
    """Run the attribute modules and combine their outputs (section 3.3)."""
    parts, E, units = model.attributes, model.embedding.weight, model.network.attention
    assert parts
    distributions, vectors = [], []
    for m, words in enumerate(module_lists(model)):
        own, size = slice(m * units, (m + 1) * units), len(words)
        hidden = linear(inputs, parts.hidden.weight[own], parts.hidden.bias[own]).relu()
        logits = linear(hidden, parts.labels[m, :size], parts.label_bias[m, 0, :size])
        P = logits.softmax(0)  # (3.3a)
        distributions.append(P)
        vectors.append(P @ E[words])
    query = parts.query(hs)
    z = torch.cat([parts.score((parts.key(w) + query).tanh()) for w in vectors])  # (3.3b)
    alpha = z.softmax(0)  # (3.3c)
    c = alpha @ torch.stack(vectors)  # (3.3d)
    w_init = initial.softmax(0) @ E
    z_init = parts.score((parts.initial_key(w_init) + query).tanh())
    alpha_hat = torch.cat([z, z_init]).softmax(0)  # (3.3e)
    beta = alpha_hat[-1]  # (3.3f)
    return Composition(beta * w_init + (1 - beta) * c, distributions, alpha_hat)  # (3.3g)


def run(model: Modules, features: Tensor, words: Sequence[int]) -> Iterator[CnmStep]:
    """Section 3.1: feed START, and then `words`, to the A-LSTM, the V-LSTM and the S-LSTM."""
    regions = model.project_region(features).relu()
    mean = model.project_mean(features.mean(0)).relu()
    first = model.attention_state, model.attention_mean, model.attention_word
    E, found = model.embedding.weight, detections(model, features)
    ha = ca = hv = cv = hs = cs = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        ha, ca = lstm(first, [ha, hs, mean, E[word]], ca)
        a = model.score((model.key(regions) + model.query(ha)).tanh())[:, 0].softmax(0)  # (3.1a)
        seen = a @ regions  # (3.1b)
        hv, cv = lstm([model.visual], [hv, ha, seen], cv)
        initial, detected, composition = model.initial(hv), [], None
        if found:
            P = 1 - torch.stack([1 - p for p in found]).prod(0)  # (3.2c)
            gated = model.object_gate(torch.cat([hs, seen])).relu() * P  # (3.2d)
            detected.append(gated @ E[model.lists[OBJECTS]])
        if model.attributes:
            composition = compose(model, torch.cat([seen, hs, *detected]), hs, initial)
            detected.append(composition.vector)
        hs, cs = lstm([model.semantic], [hs, hv, *detected], cs)
        yield CnmStep(initial, model.output(hs), composition)


def log_probabilities(model: Modules, features: Tensor, words: Sequence[int]) -> Tensor:
    return torch.stack([step.final for step in run(model, features, words)]).log_softmax(1)


def entropy(p: Tensor, right: Sequence[bool]) -> Tensor:
    """Return the binary cross-entropy. It has the usual signs; the paper misprints them."""
    return binary_cross_entropy(p, torch.tensor(right).float(), reduction="sum")


def loss(model: Modules, features: Tensor, targets: Sequence[int], said: Collection[int]) -> Tensor:
    """Return one caption's loss (section 3.4). `said` holds every word of the image's captions."""
    present = [word in said for word in model.lists.get(OBJECTS, [])]
    terms = [entropy(p, present) for p in detections(model, features)]  # (3.4b)
    for y, step in zip(targets, run(model, features, targets[:-1]), strict=True):
        terms += [-step.initial.log_softmax(0)[y], -step.final.log_softmax(0)[y]]  # (3.4a)
        if not step.composition:
            continue
        _, distributions, alpha_hat = step.composition
        for m, (words, P) in enumerate(zip(module_lists(model), distributions, strict=True)):
            if y in words:
                terms.append(entropy(P, [word == y for word in words]))  # (3.4c)
                terms.append(entropy(alpha_hat, [i == m for i in range(len(alpha_hat))]))  # (3.4d)
    return torch.stack(terms).sum()  # (3.4e)
