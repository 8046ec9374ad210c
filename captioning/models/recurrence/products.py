"""The matrix product under `Shared`: few rows at a time, against one matrix, many times over."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from captioning.base.devices import has_bf16
from captioning.base.kernels import Backend, backend, onednn_linear

TYPICAL_ROWS = 128
BLOCK_ROWS = 64  # that oneDNN takes at a time against a laid-out matrix, with AVX2
TILE = 16  # rows that AMX multiplies at once


def _backend_for(matrix: Tensor) -> Backend:
    chosen = backend() if matrix.is_cpu and matrix.dim() == 2 else "plain"
    if matrix.dtype == torch.bfloat16 and chosen != "plain":
        return "onednn" if has_bf16(matrix.device) else "plain"
    return chosen if matrix.dtype == torch.float32 else "plain"


def spare_rows(x: Tensor, rows: int, multiple: int = TILE) -> int:
    """How many rows of zeros bring `rows` like x's to one of a few sizes, where that pays.

    For AMX, oneDNN compiles each new shape, which takes as long as ten products, and it keeps only
    1,024. Captions end at any step, so their shapes are several thousand.
    """
    amx = x.is_cpu and x.dtype == torch.bfloat16 and torch.cpu._is_amx_tile_supported()
    return -rows % multiple if amx and x.dim() == 2 else 0


def _linear(x: Tensor, matrix: Tensor) -> Tensor:
    if not (spare := spare_rows(x, len(x))):
        return onednn_linear(x, matrix)
    product = onednn_linear(torch.constant_pad_nd(x, (0, 0, 0, spare)), matrix)
    return product.resize_(len(x), product.shape[1])  # not a view, as callers add to it in place


def summed_product(gradients: Sequence[Tensor], inputs: Sequence[Tensor]) -> Tensor:
    """The sum of `gradient.mT @ x` over the steps, as one product."""
    spare = spare_rows(inputs[0], sum(map(len, inputs)), 4 * TILE)
    left, right = (
        torch.cat([*parts, parts[0].new_zeros(spare, parts[0].shape[1])] if spare else [*parts], -2)
        for parts in (gradients, inputs)
    )
    return left.mT @ right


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
        if torch.backends.cpu.get_cpu_capability() == "AVX2":
            # It shares whole blocks among the threads, so 72 rows would take as long as 128.
            return lambda x: _linear(x, packed if len(x) <= BLOCK_ROWS else matrix)
        return lambda x: _linear(x, packed)
    return lambda x: x @ matrix.mT


def product_back(gradient: Tensor, matrix: Tensor) -> Tensor:
    """`gradient @ matrix`. Laying out the transpose would cost as much as one loop saves by it."""
    if matrix.dtype == torch.bfloat16 and _backend_for(matrix) == "onednn":
        return _linear(gradient, matrix.T)
    return gradient @ matrix
