"""The one way from regions to captions: prototypes, a search, then re-ranking."""

from collections.abc import Iterator
from itertools import batched
from pkgutil import resolve_name

import numpy as np
import torch
from numpy.typing import NDArray

from captioning.batches.loader import Indices, Loader
from captioning.decoding.beam import Hypothesis
from captioning.decoding.decode import Search, decode
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.systems.collection import Collection, choose_prototypes
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.systems.parts import Parts, Queries
from captioning.systems.registry import SEARCHES
from captioning.systems.rerankers.base import reranker

RANKED_TOGETHER = 512  # images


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
        self.tokenizer = parts.tokenizer  # now, while a plug-in's files can be found
        parts.rules = decoding.rules
        self.search: Search = resolve_name(SEARCHES[config.search_name])(parts, config)
        self.reads_vectors: bool = getattr(self.search, "reads_vectors", False)

    def queries(
        self, collection: Collection, images: Indices, chosen: NDArray[np.int64] | None = None
    ) -> Queries:
        """Chooses the images' prototypes, but for those that have been `chosen` already."""
        lacking = images if chosen is None else images[chosen[images, 0] < 0]
        if self.prototypes and len(lacking):
            device = self.parts.device
            more = choose_prototypes(collection, lacking, self.prototypes, self.seed, device)
            chosen = more if chosen is None else np.maximum(chosen, more)  # -1 is none
        loader = Loader(collection.store, collection.corpus, self.parts.vocabulary, chosen)
        if self.reads_vectors:
            own = collection.vectors("embed", images)
            loader.vectors = own.new_zeros(len(collection.store), own.shape[1])
            loader.vectors[torch.tensor(images)] = own
        return Queries(collection, images, loader)

    def _distinct(self, beam: list[Hypothesis]) -> list[list[int]]:
        """Subwords can spell one caption in several ways, of which the likeliest stays."""
        if not self.parts.model.brings_tokenizer:
            return [hypothesis.words for hypothesis in beam]
        by_text: dict[str, list[int]] = {}
        for hypothesis in beam:
            by_text.setdefault(self.parts.spelled(hypothesis.words), hypothesis.words)
        return list(by_text.values())

    def captions(
        self, queries: Queries, count: int, beam: int, rerank: str | None
    ) -> Iterator[list[list[int]]]:
        """Each image's best `count` captions, best first."""
        ranker = reranker(rerank)(self.parts, queries) if rerank else None
        config = self.decoding
        keep = beam if ranker else max(count, config.keep)
        beams = decode(
            self.search, queries.loader, queries.images, beam, config.limit, keep, config.rows
        )
        found = enumerate(map(self._distinct, beams))
        for some in batched(found, RANKED_TOGETHER if ranker else 1):
            if ranker:
                ranker.expect(caption for _, captions in some for caption in captions)
            for place, captions in some:
                yield (ranker.sort(place, captions) if ranker else captions)[:count]
