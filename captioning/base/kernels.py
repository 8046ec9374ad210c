"""Choose the library that computes matrix products on this CPU.

torch sends fp32 products to MKL, which is slow on AMD's processors. oneDNN is not. The choice
depends on the CPU's vendor and not on a timing, so that a rerun has the same rounding as the first
run.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from captioning.base.errors import require

VARIABLE = "CAPTIONING_PRODUCTS"
WORTH = 2**22  # below this many multiplications, calling oneDNN costs more than it saves

type Backend = Literal["mkl", "onednn", "plain"]


@cache
def _made_by_amd() -> bool:
    info = Path("/proc/cpuinfo")
    return info.exists() and "AuthenticAMD" in info.read_text()


def available_backends() -> list[Backend]:
    """List the usable back ends, starting with the one that is likely to be fastest."""
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        return ["plain"]
    return ["onednn", "mkl", "plain"] if _made_by_amd() else ["mkl", "onednn", "plain"]


def backend() -> Backend:
    choices, chosen = available_backends(), os.environ.get(VARIABLE, "").strip().lower()
    require(not chosen or chosen in choices, f"{VARIABLE} must be one of {', '.join(choices)}")
    return next(name for name in choices if name == chosen or not chosen)


def onednn_linear(x: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `x @ matrix.T + bias` with oneDNN. The matrix may be one that oneDNN has prepacked."""
    if not (matrix.is_mkldnn or matrix.is_contiguous() or matrix.T.is_contiguous()):
        matrix = matrix.contiguous()
    product: Tensor = torch.ops.mkldnn._linear_pointwise(x, matrix, bias, "none", [], "")
    return product


def _is_worth(a: Tensor, b: Tensor) -> bool:
    if not (a.dtype == b.dtype == torch.float32 and a.dim() == b.dim() == 2):
        return False
    return a.shape[1] == len(b) and min(*a.shape, *b.shape) > 1 and len(a) * b.numel() >= WORTH


def _route() -> torch.library.Library:
    """Send large fp32 products to oneDNN, forward and backward, until the result is destroyed.

    This overrides torch's own kernels, so it also covers a Hub backbone or a user's model.
    """
    own_mm, own_addmm = (torch.library.get_kernel(f"aten::{n}", "CPU") for n in ("mm", "addmm"))

    def mm(keys: Any, a: Tensor, b: Tensor) -> Any:
        return onednn_linear(a, b.T) if _is_worth(a, b) else own_mm.call_boxed(keys, a, b)

    def addmm(keys: Any, bias: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Any:
        plain = bias.shape == b.shape[1:] and bias.dtype == a.dtype and not scales
        if plain and _is_worth(a, b):
            return onednn_linear(a, b.T, bias.contiguous())
        return own_addmm.call_boxed(keys, bias, a, b, **scales)

    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings(action="ignore"):  # torch warns that a kernel is overridden
        library.impl("mm", mm, "CPU", with_keyset=True, allow_override=True)
        library.impl("addmm", addmm, "CPU", with_keyset=True, allow_override=True)
    return library


@contextmanager
def fastest_products() -> Iterator[None]:
    """Use the fastest back end for matrix products within the block."""
    library = _route() if backend() == "onednn" else None
    try:
        yield
    finally:
        if library:
            library._destroy()


@cache
def use_fastest_products() -> object:
    """Use the fastest back end for the rest of the process. Call this only in our own processes."""
    return _route() if backend() == "onednn" else None  # `cache` keeps the override alive
