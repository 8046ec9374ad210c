"""The images that a system works on, wherever they come from, and the choice of their prototypes."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices
from captioning.retrieval.prototypes import PrototypesConfig, random_prototypes, select_prototypes
from captioning.store.features import RegionStore


class Collection(Protocol):
    """A workspace has all this stored. An export stores it for the pool, and computes the rest."""

    store: RegionStore
    corpus: Corpus
    digests: Sequence[str]
    pool: Indices  # the training images, which alone can be prototypes

    def vectors(self, source: str, images: Indices) -> Tensor:
        """Their unit vectors by `grid`, `vse` or `embed`, on the CPU."""

    def entities(self) -> Sequence[Sequence[str]]:
        """For each image, those that are predicted from its regions."""


def choose_prototypes(
    collection: Collection,
    images: Indices,
    config: PrototypesConfig,
    seed: int,
    device: torch.device,
) -> NDArray[np.int64]:
    """[collection, K] rows of the corpus; -1 for the images that were not asked for."""
    corpus, digests, pool = collection.corpus, collection.digests, collection.pool
    if config.retriever == "random":
        return random_prototypes(corpus, digests, pool, images, config.count, seed)
    vectors = collection.vectors(config.retriever, np.arange(len(collection.store))).to(device)
    return select_prototypes(corpus, vectors, digests, pool, images, collection.entities(), config)
