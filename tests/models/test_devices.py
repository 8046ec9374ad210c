"""The GPU path. Most of it is checked without a GPU, on torch's `meta` device.

A meta tensor has no values, so anything that would make the host wait for a GPU raises.
"""

import copy
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from toy import VARIANTS, batch_of, gradients, make_images, make_loader, make_model

from captioning.base.devices import bf16, send
from captioning.batches.packing import pack, to_device
from captioning.batches.vocabulary import END
from captioning.composers.planning.inventory import PlannerInventory
from captioning.composers.planning.planner import Planner
from captioning.decoding.beam import BeamSearch, WeightedPrior
from captioning.models.noisy_or import NoisyOr, noisy_or_loss
from captioning.retrieval.vse import Vse, VseConfig, hinge_loss
from captioning.training.config import TrainConfig
from captioning.training.graphs import GraphedCrossEntropy
from captioning.training.optimizer import Optimizer
from captioning.training.trainer import train_step

META, CUDA = torch.device("meta"), torch.device("cuda")
every_variant = pytest.mark.parametrize("variant", VARIANTS)


class OneDevice(TorchDispatchMode):
    """Fails on an operation that mixes devices, even a CPU index that CUDA would copy and wait for."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [
            x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor) and x.dim()
        ]
        assert len({x.device for x in tensors}) < 2, f"{operation} mixes devices"
        return operation(*args, **(kwargs or {}))


def inputs(device="cpu"):
    captions = pack([[4, 5, 6, END], [7, END], [8, 9, END], [3, 3, END]], [0, 0, 1, 2], 3)[0]
    return to_device(batch_of(make_images()), torch.device(device)), to_device(
        captions, torch.device(device)
    )


def test_the_checks_themselves_catch_a_stray_tensor_and_a_wait():
    with pytest.raises(AssertionError, match="mixes"), OneDevice():
        torch.ones(3, device=META)[torch.tensor([0, 1])]
    with pytest.raises(RuntimeError):
        torch.ones(3, device=META).sum().item()


@every_variant
@pytest.mark.parametrize("sampling", [0, 0.7])
def test_training_stays_on_the_device_and_never_waits(variant, sampling):
    model, (images, captions) = make_model(variant, dropout=0.5).to(META), inputs(META)
    optimizer = Optimizer(model, TrainConfig(optimizer="muon"))
    del optimizer.parts["adam"]  # its fused kernel does not run on the meta device
    with OneDevice():
        loss = train_step(model, optimizer, images, captions, sampling)
    assert loss.is_meta
    assert all(parameter.grad.is_meta for parameter in model.parameters())


@every_variant
def test_beam_search_stays_on_the_device_and_never_waits(variant):
    model, (images, _) = make_model(variant).to(META), inputs(META)
    with OneDevice():
        scores, words = BeamSearch(model).search(images, width=4, max_words=5, keep=2)
    assert scores.is_meta
    assert words.shape == (3, 2, 5)


def test_planning_guides_and_the_prior_stay_on_the_device():
    images, against = inputs(META)[0], WeightedPrior(make_model("prior").to(META), 0.3)
    planner = Planner(
        PlannerInventory([["dog"]], 2, [[], [], ["tan"]], [0, 1, 0], [0, 1, 2], [[]]), 6
    ).to(META)
    search = BeamSearch(make_model("updown").to(META), prior=against)
    allowed = torch.ones(3, 2, 4, 11, dtype=torch.bool, device=META)
    with OneDevice():
        assert planner.loss(images, torch.zeros(5, 3, dtype=torch.long, device=META), 0.2).is_meta
        assert planner.plan(images, 4, 0.5, 0.02).shape == (3, 4, 3)
        assert search.search(images, 4, 5, 2, allowed)[1].shape == (6, 2, 5)


def test_the_retrieval_models_stay_on_the_device():
    images, vse = inputs(META)[0], Vse(VseConfig(size=8, embedding=4), 11, 6).to(META)
    present, predictor = send(torch.ones(3, 5, dtype=torch.bool), META), NoisyOr(6, 5).to(META)
    with OneDevice():
        losses = [
            noisy_or_loss(predictor.log_absent(images), present),
            hinge_loss(vse.images(images) @ vse.images(images).T, 0.2, hardest=True),
        ]
    assert all(loss.is_meta for loss in losses)


@every_variant
def test_bf16_is_close_to_fp32(variant, monkeypatch):
    model, (images, captions) = make_model(variant), inputs()
    exact = model.loss(images, captions)
    with bf16("cpu"):
        rough, sampled = model.loss(images, captions), model.loss(images, captions, sampling=1)
    assert rough.item() == pytest.approx(exact.item(), rel=0.05)
    found = [gradients(model, loss).values() for loss in (exact, rough, sampled)]
    flat = [torch.cat([each.flatten() for each in own]) for own in found]
    assert torch.cosine_similarity(flat[0], flat[1], 0) > 0.98
    assert flat[2].isfinite().all()

    best = BeamSearch(model)(images, 3, 4)
    monkeypatch.setattr("captioning.decoding.beam.mixed_precision", lambda _: bf16("cpu"))
    for found, expected in zip(BeamSearch(model, prune=False)(images, 3, 4), best, strict=True):
        assert found[0].log_probability == pytest.approx(expected[0].log_probability, abs=0.3)


def assert_compiling_changes_nothing(device):
    model, batch = make_model("analogy").to(device), inputs(device)
    compiled = copy.deepcopy(model)
    compiled.compile_steps()
    ours, theirs = (
        torch.autograd.grad(m.loss(*batch), list(m.parameters())) for m in (compiled, model)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_compiled_steps_give_the_same_gradients():
    assert_compiling_changes_nothing("cpu")


def run_bare(code, *arguments):
    """With only torch, NumPy and pyarrow, and no GPU."""
    absent = (
        "pydantic safetensors tqdm PIL ruamel spacy pycocoevalcap matplotlib dvclive platformdirs"
    )
    absent += " filelock psutil"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent.split()})); {code}"
    command, variables = [sys.executable, "-c", code, *arguments], {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.slow
def test_the_gpu_check_runs_on_a_cpu_and_fails_where_it_is_asked_for_a_gpu(tmp_path):
    code, out = "import measure.speed, measure.gpu_check as g; g.main()", tmp_path / "gpu.md"
    done = run_bare(code, "--out", out)
    assert (done.returncode, out.exists()) == (1, False)
    assert "error: torch sees no GPU" in done.stderr
    done = run_bare(code, "--out", out, "--device", "cpu")
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    assert "No GPU ran" in out.read_text()
    assert out.read_text().count("passed") == 25


@pytest.mark.parametrize("variant", ["updown", "analogy", "analogy_transformer"])
def test_a_step_of_fixed_shape_never_copies_from_the_host(variant, tmp_path):
    """Which a CUDA graph could not hold."""
    loader = make_loader(tmp_path, [["a b c"], ["a d"]], np.array([[1], [0]]))
    model = make_model(variant, len(loader.vocabulary), dropout=0.5).to(META)
    objective = GraphedCrossEntropy(model, loader, np.arange(2), TrainConfig())
    objective.begin_epoch(20)
    batch = objective.load(np.arange(2), np.random.default_rng(0))

    class OnDevice(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **(kwargs or {}))
            found = [x for x in tree_leaves((args, result)) if isinstance(x, torch.Tensor)]
            assert all(x.is_meta or not x.dim() for x in found), operation
            return result

    with OnDevice():
        assert objective.backward(batch).loss.is_meta


@pytest.mark.cuda
@every_variant
def test_a_gpu_step_matches_the_cpu_and_never_waits(variant):
    model, batch = make_model(variant), inputs()
    expected = copy.deepcopy(model).backward(*batch).item()
    model, batch = model.to(CUDA), [to_device(part, CUDA) for part in batch]
    optimizer = Optimizer(model, TrainConfig())
    first = train_step(model, optimizer, *batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        train_step(model, optimizer, *batch, sampling=0.5)
        scores, _ = BeamSearch(model).search(batch[0], 4, 5, 2)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert first.item() == pytest.approx(expected, rel=0.05)
    assert scores.isfinite().all()


@pytest.mark.cuda
def test_compiled_steps_on_a_gpu():
    assert_compiling_changes_nothing(CUDA)
