"""Data-parallel training: under `torchrun`, each process takes its share of every batch."""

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
    """For more than one, replace this process by `torchrun`, which runs the same module in each."""
    if processes == 1 or dist.is_torchelastic_launched():
        return
    gpus = torch.cuda.device_count() if device.type == "cuda" else processes
    require(processes <= gpus, f"train.processes is {processes}, and this stage sees {gpus} GPUs")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    for library in ("GLOO", "NCCL"):  # all the processes are on this machine
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", loopback)
    os.environ.setdefault("OMP_NUM_THREADS", str(share_of_cores(processes)))  # torchrun's is 1
    options = [f"--nproc-per-node={processes}", "--standalone", "--local-addr=127.0.0.1"]
    script = sys.modules["__main__"].__spec__
    assert script, "a stage is run as `python -m`"
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", script.name]
    os.execv(sys.executable, [*command, *sys.argv[1:]])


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
