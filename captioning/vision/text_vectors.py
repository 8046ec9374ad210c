"""A dual encoder's vectors for texts, in fp32. A text that comes again is not encoded again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, cached_property, partial
from itertools import batched

import torch
from torch import Tensor

from captioning.base.devices import precision_on
from captioning.base.files import digest
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.cluster import cluster_address
from captioning.store.extracted import Extracted
from captioning.store.shards import Job
from captioning.vision.dual import DualEncoder
from captioning.vision.embedders import (
    Clip,
    EmbedConfig,
    Embedder,
    make_embedder,
    revision_of,
    vector_table,
)

SHARD = 1024
REMEMBERED = 16_384  # texts in memory, beyond which older calls' are dropped
VERSION = 2  # of what the cache holds


def _encode(
    precision: Precision, encoder: Embedder, texts: Sequence[str]
) -> Iterator[list[Tensor]]:
    assert isinstance(encoder, Clip | DualEncoder)
    for batch in batched(texts, encoder.texts_at_once):
        with using_precision(precision):
            vectors = encoder.texts(batch)
        yield list(vectors.cpu())


class TextVectors:
    def __init__(
        self,
        config: EmbedConfig,
        device: torch.device,
        load: Callable[[], Embedder],
        keep: bool,
        weights: str | None = None,
    ) -> None:
        """With `keep`, in the user's cache too, if it is known which weights the model has.

        A Hub model's revision tells that. For another, `weights` is a name that does.
        """
        self.config, self.device, self.load = config, device, cache(load)
        self.weights = (revision_of(config) or weights) if keep else None
        self._known: dict[str, Tensor] = {}

    @cached_property
    def _cache(self) -> Extracted:
        own = asdict(self.config)[self.config.backend]
        job = Job(
            name="texts",
            unit="text",
            recipe=[VERSION, own, self.weights, precision_on(self.device)],
            load=partial(make_embedder, self.config, self.device)
            if cluster_address()
            else self.load,
            compute=partial(_encode, PRECISION.get()),
            table=vector_table,
        )
        return Extracted(job)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """[texts, width], on the CPU."""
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
