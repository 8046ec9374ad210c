"""The matrix product under `Shared`: few rows at a time, against one matrix, many times over."""

from collections.abc import Callable

import torch
from torch import Tensor

TYPICAL_ROWS = 128


def prepare_product(matrix: Tensor) -> Callable[[Tensor], Tensor]:
    """`x @ matrix.mT`, as a function of x.

    MKL lays a matrix out anew for every product, which is a third of the time with few rows.
    So where torch has MKL, do that once. The layout serves any number of rows.
    """
    has_mkl = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    if not (has_mkl and matrix.is_cpu and matrix.dim() == 2 and matrix.dtype == torch.float32):
        return lambda x: x @ matrix.mT
    packed = torch.ops.mkl._mkl_reorder_linear_weight(matrix, TYPICAL_ROWS)
    return lambda x: torch.ops.mkl._mkl_linear(x, packed, matrix, None, len(x))
