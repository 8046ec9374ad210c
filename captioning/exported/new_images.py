"""Presents new pictures to an exported system as if a workspace had stored their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from captioning.batches.corpus import Corpus, Ragged
from captioning.batches.loader import Indices, region_batch
from captioning.batches.packing import to_device
from captioning.batches.vocabulary import END, SPECIAL
from captioning.exported.given import Picture
from captioning.exported.index import PrototypeIndex
from captioning.retrieval.entity_shares import EntityShares
from captioning.retrieval.prototypes import global_vectors
from captioning.store.features import Joined, Regions, RegionStore
from captioning.systems.components import Components

# An empty corpus, which the loader is given if the model uses no prototypes.
_NONE = Ragged.of([])
_NO_CORPUS = Corpus(np.zeros(0, np.int64), _NONE, [SPECIAL[END]], _NONE, _NONE, [])


@dataclass(frozen=True)
class EncodedPicture:
    picture: Picture
    digest: str
    regions: Regions
    embedding: Tensor | None


def _as_stored(vectors: Tensor) -> Tensor:
    """Round through fp16 as a workspace does, so that retrieval gives the same neighbours."""
    return normalize(normalize(vectors.float()).half().float()).cpu()


class NewImages:
    """A `Collection`: the training images in the export's index, if any, then the new pictures."""

    def __init__(
        self, seen: Sequence[EncodedPicture], index: PrototypeIndex | None, components: Components
    ) -> None:
        self.seen, self.index, self.components = seen, index, components
        self.store: RegionStore = Joined(
            index.store if index else None, [each.regions for each in seen]
        )
        self.corpus = index.corpus if index else _NO_CORPUS
        theirs = index.images.digests if index else []
        self.digests: Sequence[str] = [*theirs, *(each.digest for each in seen)]
        self.pool: Indices = np.arange(len(theirs))
        self.new = np.arange(len(theirs), len(self.store))

    @torch.no_grad()
    def _new_vectors(self, source: str) -> Tensor:
        if source == "embed":
            given = [each.embedding for each in self.seen if each.embedding is not None]
            return _as_stored(torch.stack(given))
        if source == "grid":
            return global_vectors(Joined(None, [each.regions for each in self.seen]))
        batch = to_device(region_batch(self.store, self.new), self.components.device)
        return _as_stored(self.components.vse.images(batch))

    def vectors(self, source: str, images: Indices) -> Tensor:
        new = self._new_vectors(source)
        if images.min() >= len(self.pool):
            return new[torch.tensor(images - len(self.pool))]
        assert self.index and source == self.index.config.retriever  # the only vectors it stores
        return torch.cat([self.index.vectors, new])[torch.tensor(images)]

    def entities(self) -> Sequence[Sequence[str]]:
        assert self.index
        new = [self.index.entities(self.store, i, self.digests[i]) for i in self.new.tolist()]
        return [*([] for _ in self.pool), *new]

    def entity_shares(self) -> EntityShares:
        assert self.index
        return self.index.entity_shares
