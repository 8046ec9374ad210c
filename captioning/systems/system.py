"""Caption images from their regions: choose prototypes, search, and then re-rank."""

from collections.abc import Iterator
from itertools import batched

import numpy as np
import torch
from numpy.typing import NDArray

from captioning.batches.loader import Indices, Loader
from captioning.decoding.beam import Hypothesis
from captioning.decoding.decode import Search, decode
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.systems.collection import Collection, choose_prototypes
from captioning.systems.components import Components, Queries
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.systems.registry import RERANKERS

RANKED_TOGETHER = 512  # images


class System:
    def __init__(
        self,
        components: Components,
        config: SystemConfig,
        decoding: DecodeConfig,
        prototypes: PrototypesConfig | None,
        seed: int,
    ) -> None:
        """`prototypes` is None for a model that uses no prototypes."""
        self.components, self.decoding, self.prototypes, self.seed = (
            components,
            decoding,
            prototypes,
            seed,
        )
        self.tokenizer = components.tokenizer  # loaded now, while an export's plug-in is importable
        components.rules = decoding.rules
        self.search: Search = config.search_method.build(components)
        self.reads_vectors: bool = getattr(self.search, "reads_vectors", False)

    def queries(
        self, collection: Collection, images: Indices, chosen: NDArray[np.int64] | None = None
    ) -> Queries:
        """Prepare the images for decoding, and choose prototypes for those with none in `chosen`."""
        lacking = images if chosen is None else images[chosen[images, 0] < 0]
        if self.prototypes and len(lacking):
            device = self.components.device
            more = choose_prototypes(collection, lacking, self.prototypes, self.seed, device)
            chosen = more if chosen is None else np.maximum(chosen, more)  # -1 means unchosen
        loader = Loader(collection.store, collection.corpus, self.components.vocabulary, chosen)
        if self.reads_vectors:
            own = collection.vectors("embed", images)
            loader.vectors = own.new_zeros(len(collection.store), own.shape[1])
            loader.vectors[torch.tensor(images)] = own
        return Queries(collection, images, loader)

    def _distinct(self, beam: list[Hypothesis]) -> list[Hypothesis]:
        """Keep only the likeliest of the subword sequences that spell the same caption."""
        if not self.components.model.brings_tokenizer:
            return beam
        by_text: dict[str, Hypothesis] = {}
        for hypothesis in beam:
            by_text.setdefault(self.components.spelled(hypothesis.words), hypothesis)
        return list(by_text.values())

    def hypotheses(
        self, queries: Queries, count: int, beam: int, rerank: str | None
    ) -> Iterator[list[Hypothesis]]:
        """Yield each image's best `count` captions, best first."""
        ranker = RERANKERS.find(rerank, "rerank")(self.components, queries) if rerank else None
        config = self.decoding
        keep = beam if ranker else max(count, config.keep)
        beams = decode(
            self.search, queries.loader, queries.images, beam, config.limit, keep, config.rows
        )
        found = enumerate(map(self._distinct, beams))
        for some in batched(found, RANKED_TOGETHER if ranker else 1):
            if ranker:
                ranker.expect(each.words for _, own in some for each in own)
            for place, own in some:
                yield ranker.best(place, own, count) if ranker else own[:count]

    def captions(
        self, queries: Queries, count: int, beam: int, rerank: str | None
    ) -> Iterator[list[list[int]]]:
        """Yield only the words of `hypotheses`."""
        for own in self.hypotheses(queries, count, beam, rerank):
            yield [each.words for each in own]
