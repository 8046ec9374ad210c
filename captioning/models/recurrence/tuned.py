"""The parts for time loops, tuned for speed. `plain.py` says what each one computes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from captioning.batches.packing import Layout
from captioning.models.recurrence.products import prepare_product, product_back, summed_product

type Cell = Callable[[Tensor, Tensor | None], tuple[Tensor, Tensor]]  # `lstm`, perhaps compiled


class Shared:
    """`x @ matrix.mT`, for a matrix that every step of a loop uses.

    Autograd would form and add up a matrix-sized gradient at each step. This keeps each step's
    input and output gradient, and forms the matrix's gradient as one product after the loop.
    """

    def __init__(self, matrix: Tensor) -> None:
        if matrix.device.type != "meta" and torch.is_autocast_enabled(matrix.device.type):
            matrix = matrix.to(torch.get_autocast_dtype(matrix.device.type))
        self.matrix = matrix.detach()
        self.tape: list[tuple[Tensor, Tensor]] = []
        self.product = prepare_product(self.matrix)
        learning = matrix.requires_grad and torch.is_grad_enabled()
        self.ticket = _AfterLoop.apply(matrix, self.tape) if learning else None

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.matrix.dtype)
        if not torch.is_grad_enabled() or (self.ticket is None and not x.requires_grad):
            return self.product(x)
        product: Tensor = _InLoop.apply(x, self.ticket, self)
        return product


class _AfterLoop(torch.autograd.Function):
    """Every step depends on this node's ticket, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, tape: list[tuple[Tensor, Tensor]]) -> Tensor:
        ctx.tape = tape
        ctx.set_materialize_grads(False)
        return matrix.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor, None]:
        inputs, gradients = zip(*ctx.tape, strict=True)
        ctx.tape.clear()
        return summed_product(gradients, inputs), None


class _InLoop(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, _: Tensor | None, shared: Shared) -> Tensor:
        ctx.save_for_backward(x, shared.matrix)
        ctx.tape = shared.tape
        return shared.product(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        x, matrix = ctx.saved_tensors
        if ctx.needs_input_grad[1]:
            ctx.tape.append((x, gradient))
        return product_back(gradient, matrix) if ctx.needs_input_grad[0] else None, None, None


def gate_map(inputs: int, hidden: int, bias: bool = False) -> nn.Linear:
    """One input's share of an LSTM's four gates, initialised as `nn.LSTMCell` would."""
    layer = nn.Linear(inputs, 4 * hidden, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(hidden**-0.5), hidden**-0.5)
    return layer


def lstm(gates: Tensor, cell: Tensor | None) -> tuple[Tensor, Tensor]:
    """The new (h, c) from the summed gates: input, forget, output, candidate."""
    size = gates.shape[1] // 4
    switches, candidate = gates.split([3 * size, size], 1)
    write, keep, show = switches.sigmoid().chunk(3, 1)
    new = (write * candidate.tanh()).float()  # the cell adds up many steps: never in bf16
    if cell is not None:
        new = torch.addcmul(new, keep, cell)
    return show * new.tanh(), new


class Past(NamedTuple):
    """All that an LSTM's step takes from the one before."""

    gates: Tensor  # [R, 4H]: the old state's term
    cell: Tensor  # [R, H]


def follow(rows: Tensor, parents: Tensor | None) -> Tensor:
    """Each hypothesis gets its parent's row; with no `parents`, its own."""
    return rows if parents is None else rows.index_select(0, parents)


def carry(matrix: Shared, h: Tensor, c: Tensor, parents: Tensor | None) -> Past:
    """The product comes before `follow`, so a parent's is formed once for all its children."""
    return Past(follow(matrix(h), parents), follow(c, parents))


def advance(cell: Cell, past: Past | None, gates: Tensor) -> tuple[Tensor, Tensor]:
    """The new (h, c), from the other inputs' `gates`. It uses `past` up; None is a zero state."""
    return cell(gates, None) if past is None else cell(past.gates.add_(gates), past.cell)


def recur(cell: Cell, inputs: Tensor, matrix: Tensor, sizes: list[int]) -> Tensor:
    """The states [N, H] of an LSTM whose packed input gates are all known beforehand."""
    recurrent, states, kept = Shared(matrix), list[Tensor](), None
    for gates in inputs.split(sizes):
        if kept is not None:
            gates, kept = recurrent(states[-1][: len(gates)]).add_(gates), kept[: len(gates)]
        state, kept = cell(gates, kept)
        states.append(state)
    return torch.cat(states)


def attend(
    query: Tensor, keys: Tensor, vector: Tensor, mask: Tensor | None, layout: Layout
) -> Tensor:
    """softmax(vector · tanh(key + query)) over each row's own image: [R, A], [B, M, A] to [R, M]."""
    # The keys are gathered straight into the buffer that the sum needs in any case.
    if query.is_cpu:
        # tanh x = 2σ(2x) - 1, and the softmax drops the constant. On AMD's processors torch's σ is
        # ten times as fast as its tanh. In bf16 it would be too coarse; autocast leaves `mv` alone.
        keys, query = 2 * keys.to(vector.dtype), 2 * query.to(vector.dtype)
        switches = keys.index_select(0, layout.image).add_(query[:, None]).sigmoid_()
        scores = switches.flatten(0, 1).mv(2 * vector).view(switches.shape[:2])
    else:
        scores = keys.index_select(0, layout.image).add_(query[:, None]).tanh_() @ vector
    if mask is not None:
        # Not -inf: an image with nothing to attend to must not give NaN.
        scores = scores.masked_fill(~mask[layout.image], torch.finfo(scores.dtype).min)
    return scores.softmax(1)


def draw(logits: Tensor) -> Tensor:
    """A word for each row, by the inverse distribution function: `multinomial` is much slower."""
    reach = logits.float().softmax(1).cumsum(1)
    point = (1 - torch.rand_like(reach[:, :1])) * reach[:, -1:]  # above 0, so never a banned word
    return torch.searchsorted(reach, point)[:, 0].clamp(max=logits.shape[1] - 1)


class Dropout(nn.Dropout):
    """On a CPU, draws four 16-bit numbers at a time, which is four times faster than torch's."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        dropped = int(self.p * 2**16)
        kept = bits.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - 2**15
        return x * kept.to(x.dtype).mul_(2**16 / (2**16 - dropped))
