"""Where RAC's editor starts from. `test_models.py` checks its equations."""

import pytest
import torch

from captioning.batches.packing import Layout
from captioning.models.attentive import EncodedPairs, RegionMemory
from captioning.models.base import NetworkConfig
from captioning.models.registry import architecture


@pytest.mark.parametrize("units", [32, 33])
@pytest.mark.parametrize("name", ["analogy", "analogy_transformer"])
def test_an_untrained_editor_copies_the_word_of_the_likest_regions(name, units):
    kind, said = architecture(name), torch.tensor([7, 3, 9, 5])
    model = kind(NetworkConfig(64, 64, units), 20, 5, kind.Options())
    model.start_from(torch.full((20,), 1 / 20))
    assert model.training
    regions = torch.rand(1, 4, 64)
    logits = model.pair_output(model.eval().embed(said))[None]
    pairs = EncodedPairs(model.pair_key(regions), logits, torch.ones(1, 4, dtype=torch.bool))
    memory, rows = RegionMemory(regions, None, pairs=pairs), Layout.of([0] * 4, 1)
    assert model.edit(torch.zeros(4, 20), memory, rows, torch.eye(4)).argmax(1).equal(said)
