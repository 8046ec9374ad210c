"""A dual encoder's vectors for texts. Each text goes through the encoder once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from itertools import batched

import torch
from torch import Tensor

from captioning.base.devices import precision_on
from captioning.base.files import digest
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.extracted import Extracted
from captioning.store.shards import Job
from captioning.vision.dual import DualEncoder
from captioning.vision.embedders import (
    Clip,
    EmbedConfig,
    make_embedder,
    revision_of,
    vector_table,
)

BATCH, SHARD = 32, 1024
VERSION = 1  # of what the cache holds


def _encode(
    precision: Precision, encoder: Clip | DualEncoder, texts: Sequence[str]
) -> Iterator[list[Tensor]]:
    for batch in batched(texts, BATCH):
        with using_precision(precision):
            vectors = encoder.texts(batch)
        yield list(vectors.half().cpu())


class TextVectors:
    def __init__(
        self, config: EmbedConfig, device: torch.device, load: Callable[[], object], keep: bool
    ) -> None:
        """With `keep`, in the user's cache too, if the model's name says which weights it has."""
        self.config, self.device, self.load = config, device, load
        self.keep = keep and revision_of(config) is not None
        self._known: dict[str, Tensor] = {}

    @cached_property
    def _cache(self) -> Extracted:
        own = asdict(self.config)[self.config.backend]
        job = Job(
            name="texts",
            unit="text",
            recipe=[VERSION, own, revision_of(self.config), precision_on(self.device)],
            load=partial(make_embedder, self.config, self.device),
            compute=partial(_encode, PRECISION.get()),
            table=vector_table,
        )
        return Extracted(job)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """[texts, width], on the CPU."""
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new and self.keep:
            names = list(map(digest, new))
            self._cache.fill(new, names, SHARD)
            values = self._cache.take(names)["vector"].values.to_numpy()
            self._known.update(zip(new, torch.tensor(values).view(len(new), -1), strict=True))
        elif new:
            encoder = self.load()
            assert isinstance(encoder, Clip | DualEncoder)
            found = (row for rows in _encode(PRECISION.get(), encoder, new) for row in rows)
            self._known.update(zip(new, found, strict=True))
        return torch.stack([self._known[text] for text in texts]).float()
