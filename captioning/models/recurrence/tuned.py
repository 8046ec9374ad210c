"""Building blocks for recurrent decoders, tuned for speed. `plain.py` has simple versions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from captioning.batches.packing import Layout
from captioning.models.recurrence.products import prepare_product, product_back, summed_product

type Cell = Callable[[Tensor, Tensor | None], tuple[Tensor, Tensor]]  # `lstm`, perhaps compiled


class Shared:
    """Computes `x @ matrix.mT`, for a matrix that every step of a loop uses.

    Autograd would compute and accumulate a matrix-sized gradient at each step. This class saves
    each step's input and output gradient, and computes the matrix's gradient as one product after
    the loop.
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
    """Computes the matrix's gradient. Every step depends on its output, so its backward runs last."""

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
    """One step's product. Its backward saves the input and the gradient for `_AfterLoop`."""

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
    """Return a linear layer from one input to an LSTM's four gates, initialized as in `nn.LSTMCell`."""
    layer = nn.Linear(inputs, 4 * hidden, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(hidden**-0.5), hidden**-0.5)
    return layer


def lstm(gates: Tensor, cell: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return the new (h, c), given the gates in the order input, forget, output, candidate."""
    size = gates.shape[1] // 4
    switches, candidate = gates.split([3 * size, size], 1)
    write, keep, show = switches.sigmoid().chunk(3, 1)
    new = (write * candidate.tanh()).float()  # the cell accumulates over steps, so keep it in fp32
    if cell is not None:
        new = torch.addcmul(new, keep, cell)
    return show * new.tanh(), new


class PreviousState(NamedTuple):
    """The previous state's contribution to an LSTM step."""

    gates: Tensor  # [R, 4H]: the old state's term
    cell: Tensor  # [R, H]


def follow(rows: Tensor, parents: Tensor | None) -> Tensor:
    """Give each hypothesis its parent's row. With no `parents`, return the rows unchanged."""
    return rows if parents is None else rows.index_select(0, parents)


def carry(matrix: Shared, h: Tensor, c: Tensor, parents: Tensor | None) -> PreviousState:
    """Prepare (h, c) for the next step. The product is computed per parent, and then reordered."""
    return PreviousState(follow(matrix(h), parents), follow(c, parents))


def advance(cell: Cell, past: PreviousState | None, gates: Tensor) -> tuple[Tensor, Tensor]:
    """Return the new (h, c). `gates` is the sum of the terms of all inputs but the previous state.

    `past` is modified in place. None stands for a zero state.
    """
    return cell(gates, None) if past is None else cell(past.gates.add_(gates), past.cell)


def recur(cell: Cell, inputs: Tensor, matrix: Tensor, sizes: list[int]) -> Tensor:
    """Run an LSTM over packed input gates that are all known in advance. Return its states [N, H]."""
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
    """Return the additive attention [R, M] of each row over the regions of its own image.

    That is softmax(vector · tanh(key + query)), for queries [R, A] and keys [B, M, A].
    """
    # `index_select` allocates the buffer that the sum needs anyway, so the rest runs in place.
    if query.is_cpu:
        # tanh x = 2σ(2x) - 1, and the softmax ignores the constant. On AMD's processors torch's σ
        # is ten times as fast as its tanh. bf16 would be too coarse for this form, so it uses `mv`,
        # which autocast leaves in fp32.
        keys, query = 2 * keys.to(vector.dtype), 2 * query.to(vector.dtype)
        switches = keys.index_select(0, layout.image).add_(query[:, None]).sigmoid_()
        scores = switches.flatten(0, 1).mv(2 * vector).view(switches.shape[:2])
    else:
        scores = keys.index_select(0, layout.image).add_(query[:, None]).tanh_() @ vector
    if mask is not None:
        # With -inf, an image with nothing to attend to would give NaN.
        scores = scores.masked_fill(~mask[layout.image], torch.finfo(scores.dtype).min)
    return scores.softmax(1)


def draw(logits: Tensor) -> Tensor:
    """Sample a word for each row by inverting the CDF, which is much faster than `multinomial`."""
    reach = logits.float().softmax(1).cumsum(1)
    # The point is above 0, so a word of probability 0 is never drawn.
    point = (1 - torch.rand_like(reach[:, :1])) * reach[:, -1:]
    return torch.searchsorted(reach, point)[:, 0].clamp(max=logits.shape[1] - 1)


class Dropout(nn.Dropout):
    """Dropout that is four times as fast as torch's on a CPU: one 64-bit draw masks four values."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        dropped = int(self.p * 2**16)
        kept = bits.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - 2**15
        return x * kept.to(x.dtype).mul_(2**16 / (2**16 - dropped))
