"""Data-parallel training: under `torchrun`, each process takes its share of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch import distributed as dist


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def ranks() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the processes that `torchrun` started, if it did. Yields this one's own device."""
    if not dist.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()


def total(value: Tensor) -> Tensor:
    if ranks() > 1:
        dist.all_reduce(value)
    return value


def average_gradients(model: nn.Module, loss: Tensor, tokens: int) -> Tensor:
    """Weighted by tokens, so that gradients and loss are those of the whole batch in one process.

    `DistributedDataParallel` would weigh the processes alike, and allow one backward pass only.
    """
    if ranks() == 1:
        return loss
    learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
    own = [torch.zeros_like(p) if p.grad is None else p.grad for p in learning]
    flat = torch.cat([*(each.flatten() for each in own), loss[None], loss.new_ones(1)]).mul_(tokens)
    flat = total(flat)[:-1] / flat[-1]
    for parameter, gradient in zip(
        learning, flat[:-1].split([p.numel() for p in learning]), strict=True
    ):
        parameter.grad = gradient.view_as(parameter)
    return flat[-1]
