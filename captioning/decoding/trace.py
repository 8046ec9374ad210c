"""Record a model's attention at each word of a caption."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from captioning.batches.packing import ImageBatch, pack, to_device
from captioning.models.base import Captioner

INITIAL = "initial estimate"


class EntityPair(NamedTuple):
    prototype: int  # the index of the pair's prototype, among the image's prototypes
    word: int


@dataclass(frozen=True)
class Trace:
    """Attention weights at T words, over M regions and Y entity pairs. Each row sums to one."""

    regions: NDArray[np.float32]  # [T, M]
    pairs: list[EntityPair]  # Y
    pair_weights: NDArray[np.float32]  # [T, Y]
    modules: dict[str, NDArray[np.float32]]  # [T] for each module, and for the initial estimate


@torch.no_grad()
def trace(model: Captioner, image: ImageBatch, words: Sequence[int]) -> Trace:
    """Return the model's attention as it reads the caption `words`. `image` is a batch of one image."""
    caption = to_device(pack([words], [0], 1).captions, model.device)
    weights = model.eval().attention(to_device(image, model.device), caption)
    found = {name: each.float().cpu().numpy() for name, each in weights.items()}
    pairs: list[EntityPair] = []
    if "pairs" in found and (theirs := image.prototypes):
        columns = theirs.captions.tokens.image, theirs.captions.targets
        pairs = list(map(EntityPair, *(column[theirs.entities].tolist() for column in columns)))
    names = [*(name for name in model.lists if name != "object"), INITIAL]
    return Trace(
        found["regions"],
        pairs,
        found.get("pairs", found["regions"])[:, : len(pairs)],
        dict(zip(names, found["modules"].T, strict=True)) if "modules" in found else {},
    )
