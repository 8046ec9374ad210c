"""Build a model's batches from the region store and the corpus."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray

from captioning.batches.corpus import Corpus
from captioning.batches.lengths import Lengths
from captioning.batches.packing import ImageBatch, Layout, Packed, Prototypes, as_target, pack
from captioning.batches.vocabulary import UNKNOWN, Tokenizer, Vocabulary
from captioning.store.features import RegionStore

type Indices = NDArray[np.integer]


def region_batch(store: RegionStore, images: Indices) -> ImageBatch:
    features, mask = store.gather(images)
    return ImageBatch(torch.from_numpy(features), None if mask is None else torch.from_numpy(mask))


def chunks(items: Indices, size: int) -> list[Indices]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def prefetch[A, B](make: Callable[[A], B], items: Iterable[A], ahead: int = 3) -> Iterator[B]:
    """Like `map`, but a background thread computes up to `ahead` results in advance."""
    with ThreadPoolExecutor(1) as pool:
        waiting: deque[Future[B]] = deque()
        for item in items:
            waiting.append(pool.submit(make, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class Loader:
    def __init__(
        self,
        store: RegionStore,
        corpus: Corpus,
        vocabulary: Vocabulary,
        prototypes: NDArray[np.int64] | None = None,
        punctuated: Corpus | None = None,
    ) -> None:
        """`prototypes` [images, K] holds rows of the corpus, and -1 where an image has fewer than K.

        `punctuated` is the corpus with full stops added. Give it if models should learn to write
        them.
        """
        self.store, self.corpus, self.vocabulary = store, corpus, vocabulary
        self.prototypes = prototypes
        # [images, width], for a search that uses embeddings.
        self.vectors: torch.Tensor | None = None
        self.tokenizer: Tokenizer = vocabulary
        self.ids = corpus.encoded(vocabulary)
        self.written = punctuated or corpus  # the captions that a model learns to write
        self.written_ids = punctuated.encoded(vocabulary) if punctuated else self.ids
        self.rows = corpus.captions_of(np.arange(len(store)))  # the rows of each image's captions

    def use(self, tokenizer: Tokenizer | None) -> None:
        """Encode captions with a model's own tokenizer, if given. Such a tokenizer gets no full stops."""
        if tokenizer is not None:
            self.tokenizer, self.ids = tokenizer, self.corpus.encoded(tokenizer)
            self.written, self.written_ids = self.corpus, self.ids

    def lengths(self, images: Indices) -> Lengths:
        """Return the number of tokens in each caption of the images."""
        return self.written_ids.lengths.take(self.corpus.captions_of(images).values)

    def images(self, images: Indices) -> ImageBatch:
        """Return a model's input for these images. It never includes their own captions."""
        batch = region_batch(self.store, images)
        chosen = None if self.prototypes is None else self._prototypes(self.prototypes[images])
        vectors = None if self.vectors is None else self.vectors[torch.tensor(images)]
        return ImageBatch(batch.regions, batch.mask, chosen, vectors)

    def targets(
        self, images: Indices, each: int, max_words: int, rng: np.random.Generator
    ) -> Iterator[list[list[int]]]:
        """For each image, yield up to `each` randomly chosen captions as training targets."""
        for image in images:
            rows = self.rows[image]
            drawn = rng.choice(rows, each, replace=False) if len(rows) > each else rows
            yield [as_target(self.written_ids[row].tolist(), max_words) for row in drawn]

    def captions(
        self, images: Indices, each: int, max_words: int, rng: np.random.Generator
    ) -> Packed:
        targets = list(self.targets(images, each, max_words, rng))
        owners = np.repeat(np.arange(len(images)), list(map(len, targets)))
        return pack([row for own in targets for row in own], owners, len(images)).captions

    def prototype(self, row: int) -> tuple[list[int], list[bool]]:
        """Return a caption's word ids up to its last entity, and which of those words are entities."""
        entity = self.corpus.is_entity[row] & (self.ids[row] != UNKNOWN)
        # Later words cannot affect an analogy pair.
        stop = np.flatnonzero(entity).max(initial=0) + 1
        return self.ids[row][:stop].tolist(), entity[:stop].tolist()

    def _prototypes(self, chosen: NDArray[np.int64]) -> Prototypes:
        query = np.nonzero(chosen >= 0)[0]
        rows = chosen[chosen >= 0]
        targets, flags = zip(*map(self.prototype, rows), strict=True)
        captions, source = pack(targets, np.arange(len(rows)), len(rows))
        entities = np.flatnonzero(np.concatenate(flags)[source])
        layout = Layout.of(query[captions.tokens.image.numpy()[entities]], len(chosen))
        images = region_batch(self.store, self.corpus.images[rows])
        return Prototypes(images, captions, torch.from_numpy(entities), layout)
