"""Batches without padding.

B images, M regions, R captions or beams ("rows"), N tokens, K prototypes, Y entities of an image.
All index arithmetic is done here on the host, so that no time loop has to ask the device.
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
    """Which image each row belongs to. Rows read their image's tensors in place through this."""

    image: Tensor  # [R]
    place: Tensor  # [R]: image * slots + the row's own slot
    images: int
    slots: int

    @classmethod
    def of(cls, owners: ArrayLike, images: int) -> Self:
        image = np.asarray(owners, np.int64)
        order = np.argsort(image, kind="stable")
        slot = np.empty_like(image)
        slot[order] = np.arange(len(image)) - np.searchsorted(image[order], image[order])
        slots = int(slot.max(initial=0)) + 1
        return cls(torch.from_numpy(image), torch.from_numpy(image * slots + slot), images, slots)

    def __getitem__(self, rows: slice | Tensor) -> Self:
        return replace(self, image=self.image[rows], place=self.place[rows])

    def merged(self, count: int) -> Self:
        """With every `count` images in a row taken for one."""
        if count == 1:
            return self
        return replace(
            self, image=self.image // count, images=self.images // count, slots=self.slots * count
        )

    def spread(self, rows: Tensor, fill: float = 0) -> Tensor:
        """[R, ...] to [B, slots, ...]."""
        grid = rows.new_full((self.images * self.slots, *rows.shape[1:]), fill)
        return grid.index_copy_(0, self.place, rows).view(self.images, self.slots, *rows.shape[1:])

    def collect(self, grid: Tensor) -> Tensor:
        """[B, slots, ...] to [R, ...]."""
        return grid.flatten(0, 1).index_select(0, self.place)

    def mix(self, weights: Tensor, values: Tensor) -> Tensor:
        """Each row's weighted sum of its image's values: [R, M], [B, M, D] to [R, D]."""
        return self.collect(torch.bmm(self.spread(weights), values))


@dataclass(frozen=True)
class Packed:
    """Captions step by step, longest first, so that step t is the first `sizes[t]` rows."""

    inputs: Tensor  # [N]
    targets: Tensor  # [N]
    sizes: list[int]
    rows: Layout  # of the R captions
    tokens: Layout  # of the N tokens
    last: Tensor  # [R]: each caption's last token
    padded: bool = False  # to a fixed shape, as in `fixed.py`
    bias: Tensor | None = None  # [N, words]: the term of a model's word predictor in its logits

    def biased(self, logits: Tensor) -> Tensor:
        """What a loss reads. In fp32, since CUDA would leave it in bf16."""
        return logits.float() if self.bias is None else logits.float() + self.bias


class Packing(NamedTuple):
    captions: Packed
    source: NDArray[np.int64]  # [N]: each token's place in the targets, laid end to end


def pack(targets: Sequence[Sequence[int]], owners: ArrayLike, images: int) -> Packing:
    """Pack the words to predict. `owners` has each caption's image."""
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
    """A caption that is cut gets no end token, which would teach the model to stop mid-phrase."""
    return [*words, END] if len(words) <= max_words else list(words[:max_words])


@dataclass(frozen=True)
class Prototypes:
    images: "ImageBatch"  # the P prototypes of the whole batch
    captions: Packed  # one each, up to its last entity
    entities: Tensor  # the tokens of `captions` that are entities
    layout: Layout  # which query image each entity serves
    real: Tensor | None = None  # in a batch of fixed shape, false for the entities that fill it up


@dataclass(frozen=True)
class ImageBatch:
    regions: Tensor  # [B, M, width]
    mask: Tensor | None = None  # [B, M], true for real regions; None if all are
    prototypes: Prototypes | None = None
    vectors: Tensor | None = None  # [B, width]: a dual encoder's, for a search that reads them


def to_device[T](value: T, device: torch.device) -> T:
    """Send every tensor in a batch, however deep."""
    moved: Any = value
    if isinstance(value, Tensor):
        moved = send(value, device)
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: to_device(getattr(value, f.name), device) for f in fields(value)}
        moved = replace(value, **parts)
    return moved  # type: ignore[no-any-return]
