"""Choose the torch device and the precision, and move tensors to the device."""

import ctypes
import platform
from functools import cache
from typing import Literal

import torch
from torch import Tensor

from captioning.base.errors import require
from captioning.base.kernels import use_fastest_products
from captioning.base.placement import DeviceName
from captioning.base.precision import PRECISION


def pick_device(name: DeviceName = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    require(
        name == "cpu" or torch.cuda.is_available(),
        "device is cuda, but torch sees no GPU: install a CUDA build, or set device to auto or cpu",
    )
    return torch.device(name)


def bf16(device_type: str) -> torch.autocast:
    # Autocast's cache is off: a weight that was first cast under `no_grad`, as for prototypes,
    # would get no gradient from the cached copy.
    return torch.autocast(device_type, torch.bfloat16, cache_enabled=False)


@cache
def has_bf16(device: torch.device) -> bool:
    """Check whether the device supports bf16 in hardware. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def precision_on(device: torch.device) -> Literal["fp32", "bf16"]:
    chosen = PRECISION.get() or ("auto" if device.type == "cuda" else "fp32")
    if chosen == "auto":
        return "bf16" if has_bf16(device) else "fp32"
    return chosen


def mixed_precision(device: torch.device) -> torch.autocast:
    if precision_on(device) == "bf16":
        return bf16(device.type)
    return torch.autocast("cpu", enabled=False)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor to the device. A GPU copy goes through pinned memory, so that it is asynchronous."""
    if device.type == "cuda" and tensor.is_cpu:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=device.type == "cuda")


def keep_freed_memory() -> None:
    """Make glibc keep large freed blocks for reuse, which saves a page fault for each page."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def tune_process() -> None:
    """Apply the process-wide speed settings. Call this only in our own stages and commands."""
    keep_freed_memory()
    use_fastest_products()


def precision_name(device: torch.device | DeviceName, elsewhere: bool) -> str:
    """Name the precision that feature extraction will use.

    If it runs `elsewhere`, on a cluster, the hardware is unknown, so the name describes the
    settings.
    """
    if elsewhere:
        return f"{PRECISION.get()} on {device}"
    return precision_on(pick_device(device) if isinstance(device, str) else device)
