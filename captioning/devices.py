"""Where tensors live, and in what precision they are computed."""

from typing import Literal

import torch
from torch import Tensor

from captioning.errors import require

type DeviceName = Literal["auto", "cpu", "cuda"]


def pick_device(name: DeviceName = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    require(
        name == "cpu" or torch.cuda.is_available(),
        "device is cuda, but torch sees no GPU: install a CUDA build, or set device to auto or cpu",
    )
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 on a GPU that has it in hardware; fp32 everywhere else."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    return torch.autocast("cpu", enabled=False)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy to the device. From pinned memory the host need not wait for the GPU's queue."""
    if device.type == "cuda" and tensor.is_cpu:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=device.type == "cuda")
