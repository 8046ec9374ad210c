"""Simple reference versions of the operations in `tuned.py`."""

import torch
from torch import Tensor

from captioning.batches.packing import Layout


def shared(matrix: Tensor, x: Tensor) -> Tensor:
    return x @ matrix.mT


def lstm(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    write, keep, show, candidate = gates.chunk(4, -1)
    cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
    return show.sigmoid() * cell.tanh(), cell


def advance(
    matrix: Tensor, h: Tensor, c: Tensor, parents: Tensor, gates: Tensor
) -> tuple[Tensor, Tensor]:
    """Compute the same as `tuned.carry` followed by `tuned.advance`."""
    return lstm(shared(matrix, h[parents]) + gates, c[parents])


def recur(inputs: Tensor, matrix: Tensor, sizes: list[int]) -> Tensor:
    h = c = inputs.new_zeros(sizes[0], matrix.shape[1])
    states = []
    for gates in inputs.split(sizes):
        h, c = advance(matrix, h, c, torch.arange(len(gates)), gates)
        states.append(h)
    return torch.cat(states)


def attend(
    query: Tensor, keys: Tensor, vector: Tensor, mask: Tensor | None, layout: Layout
) -> Tensor:
    rows = []
    for own, image in zip(query, layout.image, strict=True):
        scores = (keys[image] + own).tanh() @ vector
        rows.append(scores if mask is None else scores.where(mask[image], -torch.inf))
    return torch.stack(rows).softmax(1)


def draw(logits: Tensor) -> Tensor:
    return torch.multinomial(logits.softmax(1), 1)[:, 0]


def dropout(x: Tensor, chance: float) -> Tensor:
    return x * (torch.rand_like(x) >= chance) / (1 - chance)
