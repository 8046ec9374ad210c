"""Batches padded to a few fixed shapes, for CUDA graphs. The padding changes no loss or gradient.

Shapes: B images, M regions, C captions per image, K prototypes, T steps.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from captioning.base.devices import send
from captioning.batches.loader import Indices, Loader
from captioning.batches.packing import ImageBatch, Layout, Packed, Prototypes, pack, to_device
from captioning.batches.vocabulary import END
from captioning.store.features import RegionStore

IGNORED = -100  # the target that `cross_entropy` ignores
STEP = 4  # T is rounded up to a multiple of this, but not beyond the length limit


def _steps(longest: int, most: int) -> int:
    return min(-(-longest // STEP) * STEP, max(most, longest))


def _grid[T](rows: Sequence[Sequence[T]], steps: int, fill: T) -> list[list[T]]:
    return [[*row, *[fill] * (steps - len(row))] for row in rows]


class FixedRegions:
    """Pads every batch to the store's largest M. With `hold`, all features are kept on the device."""

    def __init__(self, store: RegionStore, device: torch.device, hold: bool) -> None:
        self.store, self.device = store, device
        counts = np.array([len(store[image].features) for image in range(len(store))])
        self.most = int(counts.max())
        self.mask = np.arange(self.most) < counts[:, None] if counts.min() < self.most else None
        self.held: Tensor | None = None
        if hold:
            shape = len(store), self.most, store.width
            self.held = torch.empty(shape, dtype=torch.float16, device=device)
            for part in np.array_split(np.arange(len(store)), -(-len(store) // 256)):
                self.held[part[0] : part[-1] + 1] = self._gather(part)

    @staticmethod
    def size(store: RegionStore) -> int:
        """Return the bytes that all the padded features would take on the device."""
        most = max(len(store[image].features) for image in range(len(store)))
        return 2 * len(store) * most * store.width

    def _gather(self, images: Indices) -> Tensor:
        features = torch.from_numpy(self.store.gather(images)[0])
        return torch.nn.functional.pad(features, (0, 0, 0, self.most - features.shape[1]))

    def __call__(self, images: Indices) -> ImageBatch:
        if self.held is None:
            regions = send(self._gather(images), self.device)
        else:
            regions = self.held.index_select(0, send(torch.tensor(images), self.device))
        mask = None if self.mask is None else send(torch.from_numpy(self.mask[images]), self.device)
        return ImageBatch(regions, mask)


class FixedLoader:
    def __init__(self, loader: Loader, regions: FixedRegions, each: int, max_words: int) -> None:
        self.loader, self.regions, self.each, self.max_words = loader, regions, each, max_words

    def captions(self, images: Indices, rng: np.random.Generator) -> tuple[Packed, int]:
        """Return the captions that `Loader` would draw, and their number of real tokens.

        They are padded to B × C captions of T steps.
        """
        rows = [
            row
            for own in self.loader.targets(images, self.each, self.max_words, rng)
            for row in (*own, *[[]] * (self.each - len(own)))
        ]
        steps = _steps(max(map(len, rows)), self.max_words + 1)
        owners = np.repeat(np.arange(len(images)), self.each)
        packed = pack(_grid(rows, steps, IGNORED), owners, len(images)).captions
        packed.inputs.masked_fill_(packed.inputs == IGNORED, END)
        return to_device(replace(packed, padded=True), self.regions.device), sum(map(len, rows))

    def images(self, images: Indices) -> ImageBatch:
        batch, chosen = self.regions(images), self.loader.prototypes
        if chosen is None:
            return batch
        return ImageBatch(batch.regions, batch.mask, self._prototypes(chosen[images]))

    def _prototypes(self, chosen: NDArray[np.int64]) -> Prototypes:
        """Return B × K padded prototypes. All tokens are listed as entities; `real` marks true ones."""
        rows, device = chosen.ravel(), self.regions.device
        said = [self.loader.prototype(row) if row >= 0 else ([], []) for row in rows.tolist()]
        # Round twice as coarsely as for captions, since each combination of the two lengths needs
        # its own graph.
        steps = -(-max(len(words) for words, _ in said) // (2 * STEP)) * 2 * STEP
        words = _grid([words for words, _ in said], steps, END)
        captions, source = pack(words, np.arange(len(rows)), len(rows))
        real = np.array(_grid([flags for _, flags in said], steps, False)).ravel()[source]
        layout = Layout.of(captions.tokens.image.numpy() // chosen.shape[1], len(chosen))
        return Prototypes(
            self.regions(self.loader.corpus.images[rows.clip(0)]),
            to_device(captions, device),
            send(torch.arange(len(real)), device),
            to_device(layout, device),
            send(torch.from_numpy(real), device),
        )
