"""The matrix product that `Shared` uses, tuned for multiplying a few rows by one matrix many times."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from captioning.base.devices import has_bf16
from captioning.base.kernels import Backend, backend, onednn_linear

TYPICAL_ROWS = 128
BLOCK_ROWS = 64  # with AVX2, oneDNN multiplies a prepacked matrix by this many rows at a time
TILE = 16  # rows that AMX multiplies at once


def _backend_for(matrix: Tensor) -> Backend:
    chosen = backend() if matrix.is_cpu and matrix.dim() == 2 else "plain"
    if matrix.dtype == torch.bfloat16 and chosen != "plain":
        return "onednn" if has_bf16(matrix.device) else "plain"
    return chosen if matrix.dtype == torch.float32 else "plain"


def spare_rows(x: Tensor, rows: int, multiple: int = TILE) -> int:
    """Return how many zero rows pad `rows` up to a multiple of `multiple`, or 0 without AMX and bf16.

    With AMX, oneDNN compiles a kernel for each new shape, which takes as long as ten products, and
    it caches only 1,024. Captions end at any step, so unpadded batches have several thousand
    shapes.
    """
    amx = x.is_cpu and x.dtype == torch.bfloat16 and torch.cpu._is_amx_tile_supported()
    return -rows % multiple if amx and x.dim() == 2 else 0


def _linear(x: Tensor, matrix: Tensor) -> Tensor:
    if not (spare := spare_rows(x, len(x))):
        return onednn_linear(x, matrix)
    product = onednn_linear(torch.constant_pad_nd(x, (0, 0, 0, spare)), matrix)
    return product.resize_(len(x), product.shape[1])  # not a view, as callers add to it in place


def summed_product(gradients: Sequence[Tensor], inputs: Sequence[Tensor]) -> Tensor:
    """Return the sum of `gradient.mT @ x` over all steps, computed as one product."""
    spare = spare_rows(inputs[0], sum(map(len, inputs)), 4 * TILE)
    left, right = (
        torch.cat([*parts, parts[0].new_zeros(spare, parts[0].shape[1])] if spare else [*parts], -2)
        for parts in (gradients, inputs)
    )
    return left.mT @ right


def prepare_product(matrix: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a function that computes `x @ matrix.mT`.

    On a CPU, MKL and oneDNN repack the matrix for every product, which takes a third of the time
    when x has few rows. So it is packed once here. The packed matrix works for any number of rows.
    """
    chosen = _backend_for(matrix)
    if chosen == "mkl":
        packed = torch.ops.mkl._mkl_reorder_linear_weight(matrix, TYPICAL_ROWS)
        return lambda x: torch.ops.mkl._mkl_linear(x, packed, matrix, None, len(x))
    if chosen == "onednn":
        packed = torch.ops.mkldnn._reorder_linear_weight(matrix.contiguous(), TYPICAL_ROWS)
        if torch.backends.cpu.get_cpu_capability() == "AVX2":
            # oneDNN gives whole blocks to its threads, so 72 rows would take as long as 128.
            return lambda x: _linear(x, packed if len(x) <= BLOCK_ROWS else matrix)
        return lambda x: _linear(x, packed)
    return lambda x: x @ matrix.mT


def product_back(gradient: Tensor, matrix: Tensor) -> Tensor:
    """Return `gradient @ matrix`. Packing the transpose would cost as much as it saves in one loop."""
    if matrix.dtype == torch.bfloat16 and _backend_for(matrix) == "onednn":
        return _linear(gradient, matrix.T)
    return gradient @ matrix
