import pytest
import torch
from toy import VARIANTS, build

from captioning.base.precision import using_precision
from captioning.models.base import NetworkConfig
from captioning.training import optimizer as module
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.optimizer import Muon, Optimizer

MUON = TrainConfig(optimizer="muon", learning_rate=1)


@pytest.mark.parametrize("shape", [(48, 16), (16, 48), (24, 24)])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_muon_takes_the_steps_of_torchs(shape, precision):
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    settings = {"ns_steps": module.ITERATIONS, "adjust_lr_fn": "match_rms_adamw"}
    both = Muon([ours], 0.1, 0.9), torch.optim.Muon([theirs], 0.1, 0, 0.9, **settings)
    for _ in range(4):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        with using_precision(precision):
            for each in both:
                each.step()
    assert (ours - theirs).norm() / theirs.norm() < 0.05  # torch's rounds to bf16


@pytest.mark.parametrize("name", VARIANTS)
def test_each_weight_has_one_optimizer_and_words_are_left_to_adam(name):
    model = build(name, NetworkConfig(16, 24, 8, 0), 37)
    parts = Optimizer(model, MUON).parts
    rates = [
        (id(weight), (kind, group["lr"]))
        for kind, part in parts.items()
        for group in part.param_groups
        for weight in group["params"]
    ]
    assert sorted(key for key, _ in rates) == sorted(map(id, model.parameters()))
    rates = dict(rates)
    assert rates[id(model.embedding.weight)] == ("adam", module.EMBEDDING_RATE)
    assert rates[id(model.output.weight)] == ("adam", module.OUTPUT_RATE)
    assert rates[id(model.output.bias)] == ("adam", 1)
    assert ("muon", 1) in rates.values()


def test_the_default_and_self_critical_training_use_adam_alone():
    model = build("updown", NetworkConfig(16, 24, 8, 0), 37)
    for config in (TrainConfig(), SelfCriticalConfig().schedule(MUON)):
        (part,) = Optimizer(model, config).parts.values()
        assert [group["lr"] for group in part.param_groups] == [config.learning_rate]
