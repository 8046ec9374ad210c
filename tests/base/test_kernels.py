"""Every back end gives the same products, whichever this processor prefers."""

import pytest
import torch
from toy import batch_of, gradients, make_images, make_model

from captioning.base import devices, kernels
from captioning.base.errors import CaptioningError
from captioning.base.precision import using_precision
from captioning.batches.packing import pack
from captioning.models.recurrence import Shared, products

with_onednn = pytest.mark.skipif(
    "onednn" not in kernels.available_backends(), reason="this torch has no oneDNN"
)


@pytest.fixture
def routed(monkeypatch):
    """Even small products go to oneDNN. Yields the list of those that did."""
    seen, real = [], kernels.onednn_linear
    monkeypatch.setenv(kernels.VARIABLE, "onednn")
    monkeypatch.setattr(kernels, "WORTH", 1)
    monkeypatch.setattr(kernels, "onednn_linear", lambda *given: seen.append(1) or real(*given))
    with kernels.fastest_products():
        yield seen


@with_onednn
def test_routed_products_take_any_strides_and_leave_the_rest_to_torch(routed):
    square, bias = torch.randn(12, 12), torch.randn(12)
    forms = [square[:6, :6].contiguous(), square[:6, :6].contiguous().T, square[::2, 1::2]]
    forms += [square[:6, 3:9], square[0, :6].expand(6, 6)]
    for a in forms:
        for b in forms:
            expected = a.double() @ b.double()
            torch.testing.assert_close(a @ b, expected.float())
            torch.testing.assert_close(bias[::2].addmm(a, b), (expected + bias[::2]).float())
    assert len(routed) == 2 * len(forms) ** 2
    torch.testing.assert_close(
        bias.addmm(square, square, beta=0), square.addmm(square, square) - square
    )
    assert (square[:0] @ square).shape == (0, 12)
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        square @ square[:5]
    assert len(routed) == 2 * len(forms) ** 2


@with_onednn
@pytest.mark.parametrize("variant", ["analogy", "butr", "modules", "transformer"])
def test_a_model_has_the_same_gradients_by_onednn(variant, request, monkeypatch):
    model, images = make_model(variant), batch_of(make_images())
    captions = pack([[4, 5, 6, 1], [7, 1], [8, 9, 1], [3, 3, 1]], [0, 0, 1, 2], 3).captions
    monkeypatch.setenv(kernels.VARIABLE, "plain")
    expected = gradients(model, model.loss(images, captions))
    routed = request.getfixturevalue("routed")
    found = gradients(model, model.loss(images, captions))
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-3)
    assert routed


@pytest.mark.parametrize("backend", kernels.available_backends())
@pytest.mark.parametrize("kind", [torch.float32, torch.bfloat16])
def test_a_laid_out_matrix_serves_any_number_of_rows(backend, kind, monkeypatch):
    monkeypatch.setenv(kernels.VARIABLE, backend)
    emulated = backend != "plain" and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    monkeypatch.setattr(products, "has_bf16", lambda _: emulated)
    matrix = torch.randn(515, 1030).to(kind).T
    shared = Shared(matrix)
    for rows in (1, 17, 128, 129, 500):
        x = torch.randn(rows, 515).to(kind)
        expected = (x.double() @ matrix.double().T).to(kind)
        torch.testing.assert_close(shared(x), expected, atol=1e-3, rtol=0.02)


def test_the_maker_or_the_user_chooses(monkeypatch):
    monkeypatch.delenv(kernels.VARIABLE, raising=False)
    if "onednn" in kernels.available_backends():
        for amd, expected in ((True, "onednn"), (False, "mkl")):
            monkeypatch.setattr(kernels, "_made_by_amd", lambda amd=amd: amd)
            assert kernels.backend() == expected
    monkeypatch.setenv(kernels.VARIABLE, "fast")
    with pytest.raises(CaptioningError, match="CAPTIONING_PRODUCTS must be one of"):
        kernels.backend()


@pytest.mark.parametrize(
    ("precision", "expected"),
    [
        (None, "fp32 fp32 fp32 bf16"),
        ("auto", "fp32 fp32 bf16 bf16"),
        ("fp32", "fp32 fp32 fp32 fp32"),
        ("bf16", "bf16 bf16 bf16 bf16"),
    ],
)
def test_precision_on_a_cpu_and_a_gpu_without_and_with_bf16(precision, expected, monkeypatch):
    found = []
    for has in (False, True):
        monkeypatch.setattr(devices, "has_bf16", lambda _, has=has: has)
        with using_precision(precision):
            found += [devices.precision_on(torch.device(name)) for name in ("cpu", "cuda")]
    assert found == expected.split()
