"""BUTR, one caption and one step at a time, sharing only weights with the model."""

import torch
from plain_lstm import lstm

from captioning.batches.vocabulary import START


def read(model, words):
    weight = torch.cat([model.read_word.weight, model.read_state.weight], 1)
    h = c = torch.zeros(model.network.hidden)
    for word in [START, *words]:
        h, c = lstm(weight, model.read_word.bias, [model.embedding.weight[word], h], c)
        yield h


def log_probabilities(model, features, words):
    regions, rows = model.project_region(features), []
    layers = (model.write_region, model.write_text, model.write_state)
    weight = torch.cat([layer.weight for layer in layers], 1)
    h = c = torch.zeros(model.network.hidden)
    for text in read(model, words):
        alpha = model.score((model.key(regions) + model.query(text)).tanh())[:, 0].softmax(0)
        h, c = lstm(weight, model.write_region.bias, [alpha @ regions, text, h], c)
        rows.append(model.output(h))
    return torch.stack(rows).log_softmax(1)


def cosine(model, features, words):
    regions = model.project_region(features)
    image = model.pool(regions)[:, 0].softmax(0) @ regions
    return torch.cosine_similarity(image, model.project_caption([*read(model, words)][-1]), 0)
