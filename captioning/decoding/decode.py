"""Captions for many images."""

from collections.abc import Iterator

from captioning.data.loader import Indices, Loader, chunks, prefetch
from captioning.decoding.beam import BeamSearch, Hypothesis
from captioning.models.packing import to_device


def decode(
    search: BeamSearch,
    loader: Loader,
    images: Indices,
    width: int,
    max_words: int,
    keep: int,
    rows: int = 500,
) -> Iterator[list[Hypothesis]]:
    """Each image's best captions, with about `rows` hypotheses in a batch."""
    parts = chunks(images, max(1, rows // max(width, 5)))
    device = search.model.device
    for batch in prefetch(lambda part: to_device(loader.images(part), device), parts):
        yield from search(batch, width, max_words, keep)
