"""The interface to a system's images, in a workspace or an export, and choosing their prototypes."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices
from captioning.retrieval.entity_shares import EntityShares
from captioning.retrieval.prototypes import (
    Neighbours,
    PrototypesConfig,
    random_prototypes,
    select_prototypes,
)
from captioning.retrieval.whole_pool import whole_pool_prototypes
from captioning.store.features import RegionStore


class Collection(Protocol):
    """A workspace stores all of this. An export stores only the pool, and encodes new images."""

    store: RegionStore
    corpus: Corpus
    digests: Sequence[str]
    pool: Indices  # the training images, which alone can be prototypes

    def vectors(self, source: str, images: Indices) -> Tensor:
        """Return the images' unit vectors, on the CPU. `source` is `grid`, `vse` or `embed`."""

    def entities(self) -> Sequence[Sequence[str]]:
        """Return the entities that are predicted from each image's regions."""

    def entity_shares(self) -> EntityShares:
        """Return the predictor of the retriever `whole_pool`, fitted to the pool."""


def choose_prototypes(
    collection: Collection,
    images: Indices,
    config: PrototypesConfig,
    seed: int,
    device: torch.device,
) -> NDArray[np.int64]:
    """Return K caption rows for each image of the collection, or -1 for images not in `images`."""
    corpus, digests, pool = collection.corpus, collection.digests, collection.pool
    if config.retriever == "random":
        return random_prototypes(corpus, digests, pool, images, config.count, seed)
    vectors = collection.vectors(config.retriever, np.arange(len(collection.store))).to(device)
    if config.whole_pool:
        search = Neighbours(vectors, digests, pool, config.duplicate_similarity)
        predictor = collection.entity_shares()
        shares_of = partial(predictor, collection.store, digests)
        return whole_pool_prototypes(corpus, search, images, predictor.labels, shares_of, config)
    return select_prototypes(corpus, vectors, digests, pool, images, collection.entities(), config)
