"""Data-parallel training: under `torchrun`, each process takes a share of every batch."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch import distributed as dist

from captioning.base.errors import require
from captioning.base.hardware import share_of_cores


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def ranks() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def start_processes(processes: int, device: torch.device) -> None:
    """If `processes` is above 1, replace this process by `torchrun` running the same module."""
    if processes == 1 or dist.is_torchelastic_launched():
        return
    gpus = torch.cuda.device_count() if device.type == "cuda" else processes
    require(processes <= gpus, f"train.processes is {processes}, and this stage sees {gpus} GPUs")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    for library in ("GLOO", "NCCL"):  # all the processes are on this machine
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", loopback)
    # Torchrun would set it to 1.
    os.environ.setdefault("OMP_NUM_THREADS", str(share_of_cores(processes)))
    options = [f"--nproc-per-node={processes}", "--standalone", "--local-addr=127.0.0.1"]
    script = sys.modules["__main__"].__spec__
    assert script, "a stage is run as `python -m`"
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", script.name]
    os.execv(sys.executable, [*command, *sys.argv[1:]])


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the process group if `torchrun` started this process. Yield the device that it should use."""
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
    """Sum a tensor over all processes, in place."""
    if ranks() > 1:
        dist.all_reduce(value)
    return value


def average_gradients(model: nn.Module, loss: Tensor, tokens: int) -> Tensor:
    """Average the gradients and the loss over processes, weighted by their numbers of tokens.

    The result equals that of one process on the whole batch. `DistributedDataParallel` would give
    all processes equal weight, and would allow only one backward pass per step.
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
