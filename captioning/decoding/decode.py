"""Run a search over many images, in batches."""

from collections.abc import Iterator
from typing import Protocol

from captioning.batches.loader import Indices, Loader, chunks, prefetch
from captioning.batches.packing import ImageBatch, to_device
from captioning.decoding.beam import Hypothesis
from captioning.models.base import Captioner

FULL_BATCH = 64  # above this `max_words`, batches get proportionally fewer rows


class Search(Protocol):
    """A `BeamSearch`, or a search that is built on one."""

    model: Captioner
    groups: int  # the number of beams per image

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]: ...


def decode(
    search: Search,
    loader: Loader,
    images: Indices,
    width: int,
    max_words: int,
    keep: int,
    rows: int = 500,
) -> Iterator[list[Hypothesis]]:
    """Yield each image's best captions, decoding about `rows` hypotheses in a batch.

    Batches of long captions are smaller, since a transformer caches a state for each token.
    """
    rows = rows * FULL_BATCH // max(max_words, FULL_BATCH)
    parts = chunks(images, max(1, rows // max(width * search.groups, 5)))
    device = search.model.device
    for batch in prefetch(lambda part: to_device(loader.images(part), device), parts):
        yield from search(batch, width, max_words, keep)
