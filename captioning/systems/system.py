"""The one way from regions to captions: prototypes, a search, then re-ranking."""

from collections.abc import Iterator
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray

from captioning.batches.loader import Indices, Loader
from captioning.decoding.decode import Search, decode
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.systems.collection import Collection, choose_prototypes
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.systems.parts import Parts, Queries
from captioning.systems.registry import SEARCHES
from captioning.systems.rerankers.base import reranker


class System:
    def __init__(
        self,
        parts: Parts,
        config: SystemConfig,
        decoding: DecodeConfig,
        prototypes: PrototypesConfig | None,
        seed: int,
    ) -> None:
        """`prototypes` is None for a model that reads none."""
        self.parts, self.decoding, self.prototypes, self.seed = parts, decoding, prototypes, seed
        self.search: Search = resolve_name(SEARCHES[config.search_name])(parts, config)

    def queries(
        self, collection: Collection, images: Indices, chosen: NDArray[np.int64] | None = None
    ) -> Queries:
        """Chooses the images' prototypes, unless they have been `chosen` already."""
        if self.prototypes and chosen is None:
            device = self.parts.device
            chosen = choose_prototypes(collection, images, self.prototypes, self.seed, device)
        loader = Loader(collection.store, collection.corpus, self.parts.vocabulary, chosen)
        return Queries(collection, images, loader)

    def captions(
        self, queries: Queries, count: int, beam: int, rerank: str | None
    ) -> Iterator[list[list[int]]]:
        """Each image's best `count` captions, best first."""
        ranker = reranker(rerank)(self.parts, queries) if rerank else None
        config = self.decoding
        keep = beam if ranker else max(count, config.keep)
        beams = decode(
            self.search, queries.loader, queries.images, beam, config.max_words, keep, config.rows
        )
        for place, found in enumerate(beams):
            captions = [hypothesis.words for hypothesis in found]
            yield (ranker.sort(place, captions) if ranker else captions)[:count]
