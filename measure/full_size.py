"""Measure the loader, training and retrieval on made-up features of COCO's size (18 GB)."""

import re
import time
from pathlib import Path

import numpy as np
import torch

from captioning.base.devices import tune_process
from captioning.batches.loader import chunks, prefetch
from captioning.models.analogy import Analogy, AnalogyOptions
from captioning.retrieval.prototypes import PrototypesConfig, select_prototypes
from captioning.store.features import Regions, RegionStore, shard_name, write_shard
from captioning.training.config import TrainConfig
from captioning.training.objectives import CrossEntropy
from captioning.training.trainer import Validation, train
from measure import inputs
from measure.models import PAPERS, make_corpus, make_loader

SHARD, CLIP_WIDTH, ENTITIES = 1024, 512, 15


def write_store(folder: Path, images: int) -> None:
    boxes, classes = np.zeros((inputs.REGIONS, 4)), np.zeros(inputs.REGIONS, int)
    shard = [Regions(each, boxes, classes) for each in inputs.regions(SHARD).half().numpy()]
    for first in range(0, images, SHARD):
        write_shard(folder / shard_name(first // SHARD), shard[: images - first], first, images, {})


def loader_rate(folder: Path, with_prototypes: bool) -> float:
    """Images loaded per second, on a second pass over 5,000 random images of the store."""
    tune_process()
    loader, rng = (
        make_loader(RegionStore(folder), PAPERS, with_prototypes),
        np.random.default_rng(0),
    )
    images = rng.permutation(len(loader.store))[:5000]

    def load(part: np.ndarray) -> object:
        return loader.images(part), loader.captions(part, inputs.CAPTIONS, inputs.MAX_WORDS, rng)

    for _ in range(2):
        start = time.perf_counter()
        for _ in prefetch(load, chunks(images, inputs.IMAGES)):
            pass
    return len(images) / (time.perf_counter() - start)


def own_memory() -> float:
    """Resident bytes that no file backs. The kernel may drop the store's mapped pages at will."""
    found = re.search(r"RssAnon:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def training_memory(folder: Path) -> float:
    """The peak memory of RAC at the paper's size, over two short epochs with validation."""
    tune_process()
    loader, seen = make_loader(RegionStore(folder), PAPERS, with_prototypes=True), []
    model = Analogy(inputs.NETWORK, inputs.WORDS, inputs.WIDTH, AnalogyOptions())
    for layer in (model.output, model.project_region):  # the first and the last of a backward pass
        layer.weight.register_hook(lambda _: seen.append(own_memory()))
    model.output.register_forward_hook(lambda *_: seen.append(own_memory()))
    config = TrainConfig(epochs=2, sampling_every=1)
    images = np.random.default_rng(0).permutation(len(loader.store))
    objective = CrossEntropy(model, loader, images[:100], config)
    train(objective, images[:100], Validation(loader, images[-100:], config, images), config, 0)
    return max(seen)


def prototype_seconds(images: int) -> float:
    tune_process()
    corpus, rng = make_corpus(images), np.random.default_rng(0)
    vectors = torch.nn.functional.normalize(torch.randn(images, CLIP_WIDTH))
    entities = np.array(corpus.lemmas)[rng.integers(1000, size=(images, ENTITIES))].tolist()
    every, pool = np.arange(images), np.arange(images * inputs.COCO_TRAIN // inputs.COCO_IMAGES)
    start = time.perf_counter()
    select_prototypes(
        corpus, vectors, list(map(str, every)), pool, every, entities, PrototypesConfig("embed")
    )
    return time.perf_counter() - start
