"""CNM's equations as printed, one caption and one step at a time, sharing only weights with the model."""

import torch
from plain_lstm import lstm
from torch.nn.functional import binary_cross_entropy, linear, one_hot

from captioning.batches.vocabulary import START


def detections(model, features):
    """P_or, then P_att, for as many as the model has."""
    if not model.detector:
        return []
    normal = (features - features.mean(1, keepdim=True)) / (
        features.var(1, False, True) + 1e-5
    ).sqrt()
    found = [1 - (1 - model.detector.regions(normal).sigmoid()).prod(0)]  # 3.2a
    if model.options.objects == "stacked":
        found.append(1 / (1 + (-model.detector.whole(features.mean(0))).exp()))  # 3.2b
    return found


def module_lists(model):
    return [words for name, words in model.lists.items() if name != "object"]


def compose(model, inputs, hs, initial):
    parts, E, units = model.attributes, model.embedding.weight, model.network.attention
    distributions, vectors = [], []
    for m, words in enumerate(module_lists(model)):
        own, size = slice(m * units, (m + 1) * units), len(words)
        hidden = linear(inputs, parts.hidden.weight[own], parts.hidden.bias[own]).relu()
        P = linear(hidden, parts.labels[m, :size], parts.label_bias[m, 0, :size]).softmax(0)  # 3.3a
        distributions.append(P)
        vectors.append(P @ E[words])
    z = torch.cat([parts.score((parts.key(w) + parts.query(hs)).tanh()) for w in vectors])  # 3.3b
    c = sum(alpha * w for alpha, w in zip(z.softmax(0), vectors, strict=True))  # 3.3c, 3.3d
    w_init = initial.softmax(0) @ E
    extra = parts.score((parts.initial_key(w_init) + parts.query(hs)).tanh())
    alpha_hat = torch.cat([z, extra]).softmax(0)  # 3.3e
    beta = alpha_hat[-1]  # 3.3f
    return beta * w_init + (1 - beta) * c, distributions, alpha_hat  # 3.3g


def run(model, features, words):
    """The logits of the V-LSTM and the S-LSTM, each P^m, and α̂, at each step."""
    regions, mean = (
        model.project_region(features).relu(),
        model.project_mean(features.mean(0)).relu(),
    )
    layers = (model.attention_state, model.attention_mean, model.attention_word)
    first, E = torch.cat([layer.weight for layer in layers], 1), model.embedding.weight
    ha = ca = hv = cv = hs = cs = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        ha, ca = lstm(first, model.attention_mean.bias, [ha, hs, mean, E[word]], ca)
        a = model.score((model.key(regions) + model.query(ha)).tanh())[:, 0].softmax(0)  # 3.1a
        seen = a @ regions  # 3.1b
        hv, cv = lstm(model.visual.weight, model.visual.bias, [hv, ha, seen], cv)
        initial, detected, distributions, alpha_hat = model.initial(hv), [], [], None
        if found := detections(model, features):
            P = 1 - torch.stack([1 - p for p in found]).prod(0)  # 3.2c
            gated = model.object_gate(torch.cat([hs, seen])).relu() * P  # 3.2d
            detected.append(gated @ E[model.lists["object"]])
        if model.attributes:
            c_hat, distributions, alpha_hat = compose(
                model, torch.cat([seen, hs, *detected]), hs, initial
            )
            detected.append(c_hat)
        hs, cs = lstm(model.semantic.weight, model.semantic.bias, [hs, hv, *detected], cs)
        yield initial, model.output(hs), distributions, alpha_hat


def log_probabilities(model, features, words):
    return torch.stack([step[1] for step in run(model, features, words)]).log_softmax(1)


def loss(model, features, targets, said):
    """3.4e for one caption. `said` is every word of the image's captions."""

    def entropy(p, right):
        return binary_cross_entropy(p, right.float(), reduction="sum")

    present = torch.tensor([word in said for word in model.lists["object"]])
    total = sum(entropy(p, present) for p in detections(model, features))  # 3.4b
    for y, step in zip(targets, run(model, features, targets[:-1]), strict=True):
        initial, final, distributions, alpha_hat = step
        total = total - initial.log_softmax(0)[y] - final.log_softmax(0)[y]  # 3.4a
        for m, (words, P) in enumerate(zip(module_lists(model), distributions, strict=True)):
            if y in words:
                total = total + entropy(P, torch.tensor(words) == y)  # 3.4c
                total = total + entropy(alpha_hat, one_hot(torch.tensor(m), len(alpha_hat)))  # 3.4d
    return total
