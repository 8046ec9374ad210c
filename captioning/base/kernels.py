"""Which of torch's back ends forms matrix products on this processor.

torch sends fp32 to MKL, which takes a slow path on AMD's processors, where oneDNN does not.
The choice goes by the maker and not by a timing, so that a rerun rounds as the first run did.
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
WORTH = 2**22  # multiplications, below which calling oneDNN costs more than it saves

type Backend = Literal["mkl", "onednn", "plain"]


@cache
def _made_by_amd() -> bool:
    info = Path("/proc/cpuinfo")
    return info.exists() and "AuthenticAMD" in info.read_text()


def available_backends() -> list[Backend]:
    """The likely fastest first."""
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        return ["plain"]
    return ["onednn", "mkl", "plain"] if _made_by_amd() else ["mkl", "onednn", "plain"]


def backend() -> Backend:
    choices, chosen = available_backends(), os.environ.get(VARIABLE, "").strip().lower()
    require(not chosen or chosen in choices, f"{VARIABLE} must be one of {', '.join(choices)}")
    return next(name for name in choices if name == chosen or not chosen)


def onednn_linear(x: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ matrix.T + bias`. The matrix may be one that oneDNN has laid out."""
    if not (matrix.is_mkldnn or matrix.is_contiguous() or matrix.T.is_contiguous()):
        matrix = matrix.contiguous()
    product: Tensor = torch.ops.mkldnn._linear_pointwise(x, matrix, bias, "none", [], "")
    return product


def _is_worth(a: Tensor, b: Tensor) -> bool:
    if not (a.dtype == b.dtype == torch.float32 and a.dim() == b.dim() == 2):
        return False
    return a.shape[1] == len(b) and min(*a.shape, *b.shape) > 1 and len(a) * b.numel() >= WORTH


def _route() -> torch.library.Library:
    """Until it is destroyed, large fp32 products go to oneDNN, forward and backward.

    That covers networks from outside too: a Hub backbone, or a user's model.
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
    with warnings.catch_warnings(action="ignore"):  # that a kernel is overridden
        library.impl("mm", mm, "CPU", with_keyset=True, allow_override=True)
        library.impl("addmm", addmm, "CPU", with_keyset=True, allow_override=True)
    return library


@contextmanager
def fastest_products() -> Iterator[None]:
    library = _route() if backend() == "onednn" else None
    try:
        yield
    finally:
        if library:
            library._destroy()


@cache
def use_fastest_products() -> object:
    """For good, in a process that is all ours: a stage, a worker or a command."""
    return _route() if backend() == "onednn" else None  # which the cache keeps alive
