"""Each tuned operation against its plain version."""

import pytest
import torch

from captioning.batches.packing import Layout
from captioning.models.recurrence import (
    Dropout,
    Shared,
    advance,
    attend,
    carry,
    draw,
    lstm,
    plain,
    products,
    recur,
)


def leaves(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def assert_same(found, expected, inputs):
    """In values, and in the gradients of a random sum of them."""
    found, expected = (torch.cat(x) if isinstance(x, tuple) else x for x in (found, expected))
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    weights = torch.randn_like(found)
    ours, theirs = (torch.autograd.grad(x, inputs, weights) for x in (found, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("stack", [(), (3,)])
def test_a_shared_matrix_gets_the_gradient_of_every_step(stack):
    matrix, x = inputs = leaves((*stack, 5, 5), (*stack, 4, 5))
    shared, found, expected = Shared(matrix), x, x
    for rows in (4, 4, 2):
        found = shared(found[..., :rows, :]).tanh()
        expected = plain.shared(matrix, expected[..., :rows, :]).tanh()
    assert_same(found, expected, inputs)


@pytest.mark.parametrize("shape", [(7, 5), (1030, 515), (4000, 1000)])
def test_a_shared_matrix_serves_any_number_of_rows(shape):
    matrix = torch.randn(shape)
    shared = Shared(matrix)
    for rows in (1, 2, 17, 50, 128, 129, 500, 2000):
        x = torch.randn(rows, shape[1])
        torch.testing.assert_close(shared(x), x @ matrix.T, atol=1e-3, rtol=1e-4)


def test_a_frozen_shared_matrix_passes_the_gradient_on():
    matrix, x = torch.randn(7, 5), torch.randn(3, 5, requires_grad=True)
    Shared(matrix)(x).sum().backward()
    torch.testing.assert_close(x.grad, matrix.sum(0).expand(3, 5))


def test_lstm():
    gates, cell = inputs = leaves((3, 20), (3, 5))
    assert_same(lstm(gates, cell), plain.lstm(gates, cell), inputs)


def test_no_past_is_a_zero_state():
    (gates,) = leaves((3, 20))
    assert_same(advance(lstm, None, gates), plain.lstm(gates, torch.zeros(3, 5)), [gates])


@pytest.mark.parametrize("parents", [None, torch.tensor([2, 0, 2])])
def test_a_step_continues_each_rows_parent(parents):
    matrix, h, c, gates = inputs = leaves((20, 5), (3, 5), (3, 5), (3, 20))
    found = advance(lstm, carry(Shared(matrix), h, c, parents), gates)
    rows = torch.arange(3) if parents is None else parents
    assert_same(found, plain.advance(matrix, h, c, rows, gates), inputs)


def test_recur():
    sizes, inputs = [4, 4, 2, 1], leaves((11, 20), (20, 5))
    assert_same(recur(lstm, *inputs, sizes), plain.recur(*inputs, sizes), inputs)


@pytest.mark.parametrize("mask", [None, torch.arange(4) < torch.tensor([[4], [1], [3]])])
def test_attend(mask):
    layout, inputs = Layout.of([2, 0, 2, 1, 0], 3), leaves((5, 6), (3, 4, 6), (6,))
    assert_same(attend(*inputs, mask, layout), plain.attend(*inputs, mask, layout), inputs)


def test_attention_from_bf16_inputs_adds_no_rounding_of_its_own():
    layout, vector = Layout.of([1, 0, 1], 2), torch.rand(512)
    query, keys = (0.05 * torch.randn(shape).bfloat16() for shape in [(3, 512), (2, 4, 512)])
    with torch.autocast("cpu", torch.bfloat16):
        found = attend(query, keys, vector, None, layout)
    expected = plain.attend(query.float(), keys.float(), vector, None, layout)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_shared_matrix_in_bf16_passes_the_gradient_on():
    matrix, x = inputs = leaves((70, 50), (3, 50))
    with torch.autocast("cpu", torch.bfloat16):
        found = Shared(matrix)(x)
    ours, theirs = (torch.autograd.grad(y.sum(), inputs) for y in (found, plain.shared(matrix, x)))
    torch.testing.assert_close(ours, theirs, atol=0.15, rtol=0.02)


def test_rows_that_fill_up_a_tile_change_no_product_and_no_gradient(monkeypatch):
    matrix, x = inputs = leaves((50, 50), (19, 50))

    def loop(amx):
        monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
        with torch.autocast("cpu", torch.bfloat16):
            shared, found = Shared(matrix / 7), x
            for rows in (19, 16, 3):
                found = shared(found[:rows]).add_(1).tanh()
        return found, *torch.autograd.grad(found.sum(), inputs)

    torch.testing.assert_close(loop(True), loop(False), atol=0.02, rtol=0.02)
    assert products.spare_rows(x.bfloat16(), 19) == 0
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: True)
    assert [products.spare_rows(each, 19) for each in (x.bfloat16(), x)] == [13, 0]


def test_draws_are_distributed_alike_and_never_a_banned_word():
    logits = torch.tensor([-torch.inf, 1, 0, -torch.inf, 2, -1, -torch.inf]).expand(40_000, -1)
    found, expected = (f(logits).bincount(minlength=7) / len(logits) for f in (draw, plain.draw))
    torch.testing.assert_close(found, expected, atol=0.015, rtol=0)
    assert not found[logits[0].isinf()].any()


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.9])
def test_dropout_is_distributed_alike(chance):
    x = torch.ones(301, 999, requires_grad=True)
    found, expected = Dropout(chance)(x), plain.dropout(x, chance)
    torch.testing.assert_close(found.unique(), expected.unique(), atol=0, rtol=1e-3)
    shares = [(each == 0).float().mean().item() for each in (found, expected)]
    assert shares == pytest.approx([chance, chance], abs=0.005)
    assert torch.autograd.grad(found.sum(), x)[0].equal(found)
    assert Dropout(chance).eval()(x).equal(x)
