"""Predict the share of an image's captions that have each entity, for the retriever `whole_pool`.

The noisy-or of `entities.py` learns that a dog is never black where that pair is held out, and this
predictor does not. As there, each training image is predicted by a model that was not fitted to it.
Shapes: F folds, D features, C entities.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from captioning.base.errors import require
from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices, chunks, region_batch
from captioning.models.word_predictor import summary
from captioning.models.word_regression import word_scores
from captioning.retrieval.entities import EntitiesConfig, fold_of, frequent_entities
from captioning.store.features import RegionStore
from captioning.store.weights import read_weights, write_weights

FOLDS, MOST_IMAGES, BATCH = 3, 20_000, 256
KNOWN = EntitiesConfig(labels=200, min_images=2)


def caption_entities(corpus: Corpus, rows: Indices, labels: Sequence[str]) -> Tensor:
    """Return a matrix [rows, C] that is 1 where the caption has the entity, and otherwise 0."""
    places = {label: place for place, label in enumerate(labels)}
    column = np.array([places.get(lemma, len(labels)) for lemma in corpus.lemmas])
    entities, present = corpus.entities.take(rows), torch.zeros(len(rows), len(labels) + 1)
    present[np.repeat(np.arange(len(rows)), entities.lengths), column[entities.values]] = 1
    return present[:, :-1]


def _features(store: RegionStore, images: Indices) -> Tensor:
    return torch.cat([summary(region_batch(store, part)) for part in chunks(images, BATCH)])


def _folds(digests: Sequence[str], images: Indices) -> Tensor:
    return torch.tensor([fold_of(digests[image], FOLDS) for image in images])


@dataclass(frozen=True)
class EntityShares:
    labels: list[str]
    weight: Tensor  # [F, D, C]
    offset: Tensor  # [F, C]

    @classmethod
    def fit(
        cls, store: RegionStore, corpus: Corpus, digests: Sequence[str], train: Indices
    ) -> Self:
        labels = [corpus.lemmas[label] for label in frequent_entities(corpus, train, KNOWN)]
        train = np.sort(np.random.default_rng(0).permutation(train)[:MOST_IMAGES])
        rows = corpus.captions_of(train)
        by_image = caption_entities(corpus, rows.values, labels).split(rows.lengths.tolist())
        shares = torch.stack([own.mean(0) for own in by_image])
        features, folds = _features(store, train), _folds(digests, train)
        scale, weights, offsets = features.std(0).clamp(min=1e-3), [], []
        for fold in range(FOLDS):
            given, wanted = features[folds != fold], shares[folds != fold]
            require(len(given) > 1, "there are too few training images for prototypes.whole_pool")
            middle = given.mean(0)
            weight = word_scores((given - middle) / scale, wanted) * wanted.std(0) / scale[:, None]
            weights.append(weight)
            offsets.append(wanted.mean(0) - middle @ weight)
        return cls(labels, torch.stack(weights), torch.stack(offsets))

    def __call__(self, store: RegionStore, digests: Sequence[str], images: Indices) -> Tensor:
        """Return the predicted shares [images, C]."""
        by_fold = _features(store, images) @ self.weight + self.offset[:, None]
        return by_fold[_folds(digests, images), torch.arange(len(images))]

    def write(self, path: Path) -> None:
        tensors = {"weight": self.weight, "offset": self.offset}
        write_weights(path, tensors, "entity shares", {"labels": self.labels})

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors, made_by = read_weights(path, "entity shares")
        return cls(made_by["labels"], tensors["weight"], tensors["offset"])
