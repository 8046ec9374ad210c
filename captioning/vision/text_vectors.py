"""Embed texts with a dual encoder, and remember the vectors so that no text is encoded twice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, cached_property, partial
from itertools import batched
from typing import Any

import torch
from torch import Tensor

from captioning.base.devices import precision_on
from captioning.base.files import digest
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.cluster import cluster_address
from captioning.store.extracted import Extracted
from captioning.store.shards import Job
from captioning.vision.embedders.base import TextEmbedder
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.embeddings import vector_table

SHARD = 1024
REMEMBERED = 16_384  # texts kept in memory; above this number, those of earlier calls are dropped
VERSION = 2  # of the cache's entries


def _encode(
    precision: Precision, encoder: TextEmbedder[Any], texts: Sequence[str]
) -> Iterator[list[Tensor]]:
    for batch in batched(texts, encoder.texts_at_once):
        with using_precision(precision):
            vectors = encoder.texts(batch)
        yield list(vectors.cpu())


class TextVectors:
    def __init__(
        self,
        config: EmbedConfig,
        device: torch.device,
        load: Callable[[], TextEmbedder[Any]],
        keep: bool,
        weights: str | None = None,
    ) -> None:
        """With `keep`, vectors also go into the user's cache, if the weights can be identified.

        A Hub model is identified by its revision. For any other model, give a digest as `weights`.
        """
        self.config, self.device, self.load = config, device, cache(load)
        self.weights = (config.part.revision() or weights) if keep else None
        self._known: dict[str, Tensor] = {}

    @cached_property
    def _cache(self) -> Extracted:
        own = asdict(self.config.part.options)
        job = Job(
            name="texts",
            unit="text",
            recipe=[VERSION, own, self.weights, precision_on(self.device)],
            load=partial(self.config.text_part.loaded, self.device)
            if cluster_address()
            else self.load,
            compute=partial(_encode, PRECISION.get()),
            table=vector_table,
        )
        return Extracted(job)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Return the vectors [texts, width], in fp32 on the CPU."""
        # Sorted, so that texts which begin alike are encoded together.
        if new := sorted(set(texts).difference(self._known)):
            if len(self._known) > REMEMBERED:
                self._known = {text: self._known[text] for text in texts if text in self._known}
            self._known.update(zip(new, self._vectors(new), strict=True))
        return torch.stack([self._known[text] for text in texts])

    def _vectors(self, texts: Sequence[str]) -> list[Tensor]:
        if self.weights is None:
            return [row for rows in _encode(PRECISION.get(), self.load(), texts) for row in rows]
        names = list(map(digest, texts))
        self._cache.fill(texts, names, SHARD)
        values = self._cache.take(names)["vector"].values.to_numpy()
        return list(torch.tensor(values).view(len(texts), -1))
