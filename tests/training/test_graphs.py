"""The batches and steps of `train.graphs`. Only their capture needs a GPU."""

import numpy as np
import pytest
import torch
from toy import VARIANTS, build, make_loader

from captioning.base.precision import using_precision
from captioning.batches.fixed import FixedRegions
from captioning.batches.packing import to_device
from captioning.models.base import NetworkConfig
from captioning.models.registry import architecture
from captioning.training.config import TrainConfig
from captioning.training.graphs import GraphedCrossEntropy, tensors
from captioning.training.objectives import CrossEntropy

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
