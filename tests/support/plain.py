"""RAC's equations 6 to 14, one caption and one step at a time, sharing only weights with the models."""

import plain_butr
import plain_modules
import plain_transformer
import torch
from plain_lstm import lstm

from captioning.batches.vocabulary import END, START, UNKNOWN


def embed(model, word):
    vector = model.embedding.weight[word]
    return vector if hasattr(model, "layers") else vector.relu()


def run(model, features, words):
    """(h², r̂) at each step of feeding START and then `words`."""
    if hasattr(model, "layers"):
        yield from plain_transformer.run(model, features, words)
        return
    regions = [model.project_region(feature).relu() for feature in features]
    mean = model.project_mean(features.mean(0)).relu()
    bottom = torch.cat(
        [model.bottom_state.weight, model.bottom_mean.weight, model.bottom_word.weight], 1
    )
    top = torch.cat([model.top_state.weight, model.top_bottom.weight, model.top_region.weight], 1)
    h1 = c1 = h2 = c2 = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        h1, c1 = lstm(bottom, model.bottom_mean.bias, [h1, h2, mean, embed(model, word)], c1)  # 6
        a = torch.cat([model.score((model.key(r) + model.query(h1)).tanh()) for r in regions])  # 7
        attended = sum(alpha * r for alpha, r in zip(a.softmax(0), regions, strict=True))  # 8, 9
        h2, c2 = lstm(top, model.top_region.bias, [h2, h1, attended], c2)  # 10
        yield h2, attended


def entity_pairs(model, prototypes):
    pairs = []
    for features, words, flags in prototypes:
        with torch.set_grad_enabled(model.options.prototype_gradients):
            steps = list(run(model, features, words[:-1]))
        for word, flag, (_, attended) in zip(words, flags, steps, strict=True):
            pairs += [(embed(model, word), attended)] * flag
    return pairs


def prior_log_probabilities(model, words):
    weight, rows = torch.cat([model.word.weight, model.state.weight], 1), []
    h = c = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        h, c = lstm(weight, model.word.bias, [model.embedding.weight[word], h], c)
        rows.append(model.output(h))
    return torch.stack(rows).log_softmax(1)


def log_probabilities(model, image, words):
    """[len(words) + 1, V]: the distribution before each word, and after the last."""
    features, prototypes = image
    if type(model).__name__ == "Prior":
        return prior_log_probabilities(model, words)
    if other := {"Butr": plain_butr, "Modules": plain_modules}.get(type(model).__name__):
        return other.log_probabilities(model, features, words)
    pairs = entity_pairs(model, prototypes) if model.needs_prototypes else None
    rows = []
    for h2, attended in run(model, features, words):
        if pairs is None:
            rows.append(model.output(h2))
            continue
        context = torch.zeros(model.network.embedding)
        if pairs and model.options.pooling == "mean":
            context = sum(e for e, _ in pairs) / len(pairs)
        elif pairs:
            query = model.pair_query(attended)
            b = torch.cat(
                [model.pair_score((query + model.pair_key(r)).tanh()) for _, r in pairs]
            )  # 11
            context = sum(
                beta * e for beta, (e, _) in zip(b.softmax(0), pairs, strict=True)
            )  # 12, 13
        weight = torch.cat([model.output.weight, model.pair_output.weight], 1)
        rows.append(weight @ torch.cat([h2, context]) + model.output.bias)  # 14
    return torch.stack(rows).log_softmax(1)


def caption_score(model, image, targets):
    return log_probabilities(model, image, targets[:-1])[range(len(targets)), targets].sum()


def beam_search(model, image, width, max_words):
    live, done = [(0.0, [])], []
    for step in range(max_words):
        options = [
            (score + extra, [*words, word])
            for score, words in live
            for word, extra in enumerate(log_probabilities(model, image, words)[-1].tolist())
            if word not in (START, UNKNOWN) and (word != END or words)
        ]
        best = sorted(options, reverse=True)[:width]
        live = [option for option in best if option[1][-1] != END and step < max_words - 1]
        done += [option for option in best if option not in live]
    return [
        ([w for w in words if w != END], score)
        for score, words in sorted(done, reverse=True)[:width]
    ]
