"""The batches and steps of `train.graphs`. Only their capture needs a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from toy import VARIANTS, build, make_loader

from captioning.base.precision import using_precision
from captioning.base.textfiles import read_json, read_yaml
from captioning.batches.fixed import FixedRegions
from captioning.batches.packing import to_device
from captioning.experiment.plan import Plan
from captioning.models.base import NetworkConfig
from captioning.models.registry import architecture
from captioning.store.layout import PARAMS, settings_file
from captioning.training import graph_choice, graphs
from captioning.training.config import ComposeConfig, TrainConfig
from captioning.training.graphs import GraphedCrossEntropy, tensors
from captioning.training.objectives import CrossEntropy
from captioning.workspace.creation import init
from captioning.workspace.stage_settings import read_settings, write_settings

CAPTIONS = [
    ["a cat sleeps here", "a cat", "the cat"],
    ["a red bus waits for a man and his dog"],
    ["a man rides a bus", "a"],
    ["fish", "two fish"],
]
# The third image's only prototype has no entity.
PROTOTYPES = np.array([[3, 4], [0, -1], [5, -1], [3, 1]])
CONFIG = TrainConfig(captions_per_image=2, max_words=6, sampling_step=1, sampling_max=1)
PADDED = [key for key, (name, _) in VARIANTS.items() if architecture(name).takes_padding]


@pytest.fixture
def loader(tmp_path):
    return make_loader(tmp_path, CAPTIONS, PROTOTYPES)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("epoch", [0, 5], ids=["forced", "sampled"])
@pytest.mark.parametrize("variant", PADDED)
def test_every_step_has_the_eager_loss_and_gradients(loader, variant, epoch, device):
    def steps(kind):
        torch.manual_seed(0)
        model = build(variant, NetworkConfig(6, 8, 4, 0), len(loader.vocabulary)).to(device)
        model.draw = lambda memory, layout, h2, alpha: layout.image + 4
        objective = kind(model, loader, np.arange(4), CONFIG)
        objective.begin_epoch(epoch)
        for step, images in enumerate(([0, 1], [1, 2], [3, 2], [1, 0], [2])):
            model.zero_grad()
            with using_precision("fp32"):
                found = objective.backward(
                    objective.load(np.array(images), np.random.default_rng(step))
                )
            yield (
                *found,
                [
                    torch.zeros_like(p) if p.grad is None else p.grad.clone()
                    for p in model.parameters()
                ],
            )

    torch.testing.assert_close(list(steps(GraphedCrossEntropy)), list(steps(CrossEntropy)))


def test_batches_of_one_shape_have_one_layout(loader):
    """A graph keeps the numbers that are no tensors, so those must follow from the shapes."""
    model = build("analogy", NetworkConfig(6, 8, 4, 0), len(loader.vocabulary))
    objective, layouts = GraphedCrossEntropy(model, loader, np.arange(4), CONFIG), {}
    for images in np.ndindex(4, 4):
        batch = objective.load(np.array(images), np.random.default_rng(0))
        shape = tuple(tensor.shape for tensor in tensors(*batch))
        numbers = repr([to_device(part, torch.device("meta")) for part in batch[:2]])
        assert layouts.setdefault(shape, numbers) == numbers
    assert len(layouts) == 3  # of 16 batches


def test_features_held_on_the_device_are_those_of_the_store(loader):
    held, read = (FixedRegions(loader.store, torch.device("cpu"), hold) for hold in (True, False))
    for images in ([2, 0], [1, 3, 1]):
        torch.testing.assert_close(*(list(tensors(r(np.array(images)))) for r in (held, read)))
    assert held.held.nbytes == FixedRegions.size(loader.store)


def make_model(loader, variant="analogy", dropout=0.5):
    return build(variant, NetworkConfig(6, 8, 4, dropout), len(loader.vocabulary))


def make_trial(loader, variant="analogy"):
    config = replace(CONFIG, images_per_batch=2)
    return graph_choice.make_trial(make_model(loader, variant), loader, np.arange(4), config)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("variant", PADDED)
def test_the_check_at_start_up_passes_a_correct_step(loader, variant, precision):
    with using_precision(precision):
        trial = make_trial(loader, variant)
    assert trial.precision == precision
    assert graph_choice.find_fault(trial) is None


@pytest.mark.parametrize(
    ("stale", "fault"),
    [("inputs", "off the eager step's"), ("weights", "off the eager step's"), ("masks", "dropout")],
)
def test_the_check_finds_a_graph_that_replays_stale_values(loader, monkeypatch, stale, fault):
    call = graphs.Graph.__call__

    def replay(graph, batch):
        if stale == "inputs":
            return call(graph, graph.batch)
        if stale == "masks":
            torch.manual_seed(0)
            return call(graph, batch)
        now = {name: value.clone() for name, value in graph.model.state_dict().items()}
        graph.model.load_state_dict(vars(graph).setdefault("recorded", now))
        loss = call(graph, batch)
        graph.model.load_state_dict(now)
        return loss

    monkeypatch.setattr(graphs.Graph, "__call__", replay)
    assert fault in graph_choice.find_fault(make_trial(loader))


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_check_leaves_the_weights_and_the_random_state_unchanged(loader, device):
    def state():
        generators = [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]
        return generators, {name: value.clone() for name, value in model.state_dict().items()}

    model = make_model(loader).to(device)
    before = state()
    assert graph_choice._decide(model, loader, np.arange(4), CONFIG)[0]
    torch.testing.assert_close(state(), before, rtol=0, atol=0)
    assert model.training and all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.slow
def test_an_error_in_the_checks_process_is_reported_as_the_fault(loader):
    trial = make_trial(loader)._replace(model=make_model(loader).half().to("meta"))
    assert "Error: " in graph_choice.run_trial(trial)


@pytest.mark.parametrize(
    ("variant", "settings", "fault", "logged"),
    [
        ("updown", {}, None, "with CUDA graphs, since the captured step gave"),
        ("updown", {}, "no luck", "eagerly, since the CUDA graph failed its check: no luck"),
        ("butr", {}, None, "eagerly, since this architecture"),
        ("updown", {"compose": ComposeConfig()}, None, "eagerly, since train.compose"),
        ("updown", {"compile": True}, None, "eagerly, since train.compile"),
        ("updown", {"graphs": False}, None, "eagerly, since train.graphs is false"),
        ("updown", {"graphs": True}, "no luck", "with CUDA graphs, since train.graphs is true"),
    ],
)
def test_a_gpu_run_logs_how_it_trains(
    loader, monkeypatch, capsys, variant, settings, fault, logged
):
    model = make_model(loader, variant)
    monkeypatch.setattr(type(model), "device", torch.device("cuda"))
    monkeypatch.setattr(graph_choice, "make_trial", lambda *_: None)
    monkeypatch.setattr(graph_choice, "run_trial", lambda _: fault)
    chosen = graph_choice.use_graphs(model, loader, np.arange(4), TrainConfig(**settings))
    assert chosen == logged.startswith("with")
    assert capsys.readouterr().out.startswith(f"Training {logged}")


def test_a_cpu_trains_eagerly_by_default(loader):
    assert not graph_choice.use_graphs(make_model(loader), loader, np.arange(4), TrainConfig())


def test_stages_that_share_a_gpu_each_count_on_their_share_of_its_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (70, 80))
    assert graphs.usable_memory(torch.device("cuda")) == 70
    monkeypatch.setenv("CAPTIONING_GPU_SLOTS", "4")
    assert graphs.usable_memory(torch.device("cuda")) == 20


def test_only_graphs_true_changes_a_trainings_settings_file(tmp_path, monkeypatch):
    """Earlier releases left out `false`, their default. A changed file would retrain their models."""
    init(tmp_path / "work", "demo")
    monkeypatch.chdir(tmp_path / "work")
    params, name, files = read_yaml(PARAMS), "train@common-updown", {}
    for value in ("auto", False, True):
        params["train"]["graphs"] = value
        write_settings(plan := Plan(params))
        files[value] = read_json(settings_file(name))
        assert TrainConfig(**read_settings(plan, name)["train"]).graphs == value
    assert files["auto"] == files[False] != files[True]
    assert "graphs" not in files["auto"]["train"]
