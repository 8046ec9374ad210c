"""Packed batches, in which captions of different lengths need no padding.

Shapes: B images, M regions, R rows (captions or beam hypotheses), N tokens, P prototypes.
All indices are computed here on the CPU, so that a decoder's time loop never waits for the GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from captioning.base.devices import send
from captioning.batches.vocabulary import END, START


@dataclass(frozen=True)
class Layout:
    """Maps rows to their images, so that rows can share an image's tensors without copying them.

    Each image has `slots` places in a grid [B, slots], and each row occupies one place.
    """

    image: Tensor  # [R]
    place: Tensor  # [R]: image * slots + the row's own slot
    images: int
    slots: int

    @classmethod
    def of(cls, owners: ArrayLike, images: int) -> Self:
        """Build the layout of rows whose images are `owners`, in a batch of `images` images."""
        image = np.asarray(owners, np.int64)
        order = np.argsort(image, kind="stable")
        slot = np.empty_like(image)
        slot[order] = np.arange(len(image)) - np.searchsorted(image[order], image[order])
        slots = int(slot.max(initial=0)) + 1
        return cls(torch.from_numpy(image), torch.from_numpy(image * slots + slot), images, slots)

    def __getitem__(self, rows: slice | Tensor) -> Self:
        return replace(self, image=self.image[rows], place=self.place[rows])

    def merged(self, count: int) -> Self:
        """Return the layout in which each run of `count` consecutive images counts as one image."""
        if count == 1:
            return self
        return replace(
            self, image=self.image // count, images=self.images // count, slots=self.slots * count
        )

    def spread(self, rows: Tensor, fill: float = 0) -> Tensor:
        """Scatter rows [R, ...] into a grid [B, slots, ...], with `fill` in the unused places."""
        grid = rows.new_full((self.images * self.slots, *rows.shape[1:]), fill)
        return grid.index_copy_(0, self.place, rows).view(self.images, self.slots, *rows.shape[1:])

    def collect(self, grid: Tensor) -> Tensor:
        """Gather the rows [R, ...] from a grid [B, slots, ...]. This is the inverse of `spread`."""
        return grid.flatten(0, 1).index_select(0, self.place)

    def mix(self, weights: Tensor, values: Tensor) -> Tensor:
        """Return each row's sum [R, D] of its image's `values` [B, M, D], under `weights` [R, M]."""
        return self.collect(torch.bmm(self.spread(weights), values))


@dataclass(frozen=True)
class Packed:
    """Captions in time-major order, like torch's `PackedSequence`.

    Captions are sorted longest first, so the first `sizes[t]` of them are still running at step t.
    """

    inputs: Tensor  # [N]
    targets: Tensor  # [N]
    sizes: list[int]
    rows: Layout  # of the R captions
    tokens: Layout  # of the N tokens
    last: Tensor  # [R]: the index of each caption's last token
    padded: bool = False  # true if padded to a fixed shape by `fixed.py`
    bias: Tensor | None = None  # [N, words]: the word predictor's bias on the logits

    def biased(self, logits: Tensor) -> Tensor:
        """Add any `bias` to the logits, and cast them to fp32. On CUDA a loss would stay in bf16."""
        return logits.float() if self.bias is None else logits.float() + self.bias


class Packing(NamedTuple):
    captions: Packed
    source: NDArray[np.int64]  # [N]: each token's index in the concatenated targets


def pack(targets: Sequence[Sequence[int]], owners: ArrayLike, images: int) -> Packing:
    """Pack captions, given as lists of target ids. `owners` holds each caption's image."""
    lengths = np.array([len(target) for target in targets], np.int64)
    order = np.argsort(-lengths, kind="stable")
    running = np.arange(lengths.max())[:, None] < lengths[order]
    step, row = np.nonzero(running)
    source = (np.cumsum(lengths) - lengths)[order][row] + step
    flat = np.fromiter((word for target in targets for word in target), np.int64)
    image, sizes = np.asarray(owners)[order], running.sum(1)
    packed = Packed(
        inputs=torch.from_numpy(np.where(step == 0, START, flat[source - 1])),
        targets=torch.from_numpy(flat[source]),
        sizes=sizes.tolist(),
        rows=Layout.of(image, images),
        tokens=Layout.of(image[row], images),
        last=torch.from_numpy((sizes.cumsum() - sizes)[lengths[order] - 1] + np.arange(len(order))),
    )
    return Packing(packed, source)


def as_target(words: Sequence[int], max_words: int) -> list[int]:
    """Append the end token to a caption, or truncate it to `max_words`.

    A truncated caption gets no end token, which would teach the model to stop in mid-phrase.
    """
    return [*words, END] if len(words) <= max_words else list(words[:max_words])


@dataclass(frozen=True)
class Prototypes:
    images: "ImageBatch"  # the P prototypes of the whole batch
    captions: Packed  # one caption per prototype, cut after its last entity
    entities: Tensor  # the tokens of `captions` that are entities
    layout: Layout  # maps each entity to the image that retrieved its prototype
    real: Tensor | None = None  # in a batch of fixed shape, false for entities that are padding


@dataclass(frozen=True)
class ImageBatch:
    regions: Tensor  # [B, M, width]
    mask: Tensor | None = None  # [B, M], true for real regions; None if all are
    prototypes: Prototypes | None = None
    vectors: Tensor | None = None  # [B, width]: image embeddings, for a search that uses them


def to_device[T](value: T, device: torch.device) -> T:
    """Move a tensor, or every tensor in nested dataclasses, to the device."""
    moved: Any = value
    if isinstance(value, Tensor):
        moved = send(value, device)
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: to_device(getattr(value, f.name), device) for f in fields(value)}
        moved = replace(value, **parts)
    return moved  # type: ignore[no-any-return]
