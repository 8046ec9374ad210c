"""The matrix product under `Shared`: few rows at a time, against one matrix, many times over."""

from collections.abc import Callable

import torch
from torch import Tensor

from captioning.base.devices import has_bf16
from captioning.base.kernels import Backend, backend, onednn_linear

TYPICAL_ROWS = 128


def _backend_for(matrix: Tensor) -> Backend:
    chosen = backend() if matrix.is_cpu and matrix.dim() == 2 else "plain"
    if matrix.dtype == torch.bfloat16 and chosen != "plain":
        return "onednn" if has_bf16(matrix.device) else "plain"
    return chosen if matrix.dtype == torch.float32 else "plain"


def prepare_product(matrix: Tensor) -> Callable[[Tensor], Tensor]:
    """`x @ matrix.mT`, as a function of x.

    A CPU's library lays a matrix out anew for every product, which is a third of the time with few
    rows. So do that once. The layout serves any number of rows.
    """
    chosen = _backend_for(matrix)
    if chosen == "mkl":
        packed = torch.ops.mkl._mkl_reorder_linear_weight(matrix, TYPICAL_ROWS)
        return lambda x: torch.ops.mkl._mkl_linear(x, packed, matrix, None, len(x))
    if chosen == "onednn":
        packed = torch.ops.mkldnn._reorder_linear_weight(matrix.contiguous(), TYPICAL_ROWS)
        return lambda x: onednn_linear(x, packed)
    return lambda x: x @ matrix.mT


def product_back(gradient: Tensor, matrix: Tensor) -> Tensor:
    """`gradient @ matrix`. Laying out the transpose would cost as much as one loop saves by it."""
    if matrix.dtype == torch.bfloat16 and _backend_for(matrix) == "onednn":
        return onednn_linear(gradient, matrix.T)
    return gradient @ matrix
