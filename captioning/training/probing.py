"""Run a trained model's own diagnostics (`Captioner.probe`) on validation images, and average them."""

from collections import defaultdict

import numpy as np
import torch

from captioning.batches.loader import Indices, Loader, chunks
from captioning.batches.packing import to_device
from captioning.models.base import Captioner

IMAGES, CAPTIONS = 1000, 5


@torch.no_grad()
def probe(model: Captioner, loader: Loader, images: Indices, max_words: int) -> dict[str, float]:
    model.eval()
    rng = np.random.default_rng(0)
    values: dict[str, list[float]] = defaultdict(list)
    for part in chunks(rng.permutation(images)[:IMAGES], 25):
        seen = to_device(loader.images(part), model.device)
        captions = to_device(loader.captions(part, CAPTIONS, max_words, rng), model.device)
        found = model.probe(seen, model.with_word_bias(seen, captions))
        for name, each in found.items():
            values[name] += each.float().tolist()
    return {name: float(np.mean(each)) for name, each in values.items() if each}
