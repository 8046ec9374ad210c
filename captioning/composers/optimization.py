"""The training steps that the planner and the evidence model share."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from captioning.batches.loader import Indices
from captioning.store.features import RegionStore

BIAS_RATE = 10  # the biases' learning rate, as a multiple of the weights' rate
MEAN_IMAGES = 2000  # how many images the mean region is estimated from


def mean_region(store: RegionStore, shuffled_images: Indices) -> Tensor:
    """Estimate the mean of the layer-normalised region features, to centre a model's input."""
    regions = (torch.tensor(store[i].features).float() for i in shuffled_images[:MEAN_IMAGES])
    return torch.stack([F.layer_norm(r, r.shape[1:]).mean(0) for r in regions]).mean(0)


def minimize(
    groups: list[tuple[Iterable[Tensor], float]], steps: int, losses: Iterable[Tensor]
) -> None:
    """Take an Adam step on each loss. Each group's learning rate falls linearly to 0 over `steps`."""
    optimizer = torch.optim.Adam([{"params": list(p), "lr": r} for p, r in groups], fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for loss in losses:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
