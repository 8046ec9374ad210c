"""Each architecture as the `coco` and `flickr8k` profiles size it, on a made-up data set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from captioning.batches.corpus import Corpus, Ragged
from captioning.batches.loader import Loader
from captioning.batches.vocabulary import SPECIAL, Vocabulary
from captioning.models.base import Captioner, NetworkConfig
from captioning.models.registry import architecture
from captioning.store.features import Regions, RegionStore, shard_name, write_shard
from captioning.training.config import TrainConfig
from measure import inputs

# Typical lengths of CNM's word lists. The profile sets those of the object and semantic lists.
CLOSED_LISTS = {"colour": 15, "count": 10, "size": 10, "spatial": 30}


@dataclass(frozen=True)
class ModelSize:
    network: NetworkConfig
    words: int
    regions: int
    width: int
    images: int  # in a batch
    options: dict[str, dict[str, Any]]  # by architecture
    networks: dict[str, dict[str, Any]]
    lengths: Mapping[int, float]
    train: TrainConfig


TRANSFORMERS = ("transformer", "analogy_transformer")
_SMALL = {"layers": 2, "heads": 4, "widening": 2}
PAPERS = ModelSize(
    inputs.NETWORK,
    inputs.WORDS,
    inputs.REGIONS,
    inputs.WIDTH,
    inputs.IMAGES,
    {"modules": {"vectors": "glove"}} | {name: {"layers": 6} for name in TRANSFORMERS},
    {"modules": {"embedding": 300, "hidden": 512}}
    | {name: {"embedding": 512, "hidden": 512, "dropout": 0.1} for name in TRANSFORMERS},
    inputs.COCO_LENGTHS,
    TrainConfig(),
)
FLICKR8K = ModelSize(
    NetworkConfig(256, 256, 128, 0.2, True),
    2271,
    17,
    768,
    20,
    {"modules": {"vectors": "spacy", "object_words": 400, "attribute_words": 100}}
    | dict.fromkeys(TRANSFORMERS, _SMALL),
    {"modules": {"embedding": 300}},
    inputs.FLICKR8K_LENGTHS,
    TrainConfig(optimizer="muon", max_words=max(inputs.FLICKR8K_LENGTHS)),
)


def make_model(name: str, size: ModelSize) -> Captioner:
    torch.manual_seed(0)
    kind, network = architecture(name), replace(size.network, **size.networks.get(name, {}))
    options, lists, first = kind.Options(**size.options.get(name, {})), {}, len(SPECIAL)
    if not kind.needs_word_lists:
        return kind(network, size.words, size.width, options)
    lengths = {"object": options.object_words, **CLOSED_LISTS, "semantic": options.attribute_words}
    for key, length in lengths.items():
        lists[key], first = list(range(first, first + length)), first + length
    return kind(network, size.words, size.width, options, *[lists])


def make_corpus(images: int, size: ModelSize = PAPERS) -> Corpus:
    rng, words = np.random.default_rng(0), size.words
    said = inputs.captions(images * inputs.CAPTIONS, rng, words, size.lengths)
    flags = rng.random(len(said.values)) < inputs.ENTITY_SHARE
    entities = Ragged(said.values[flags], np.concatenate([[0], np.cumsum(flags)])[said.offsets])
    names = [*SPECIAL, *map(str, range(len(SPECIAL), words))]
    owners = np.repeat(np.arange(images), inputs.CAPTIONS)
    return Corpus(owners, said, names, Ragged(flags, said.offsets), entities, names)


def make_store(folder: Path, size: ModelSize, images: int) -> RegionStore:
    shape = images, size.regions, size.width
    features = np.random.default_rng(0).standard_normal(shape, np.float32).clip(0)
    boxes, classes = np.zeros((size.regions, 4)), np.zeros(size.regions, int)
    rows = [Regions(each, boxes, classes) for each in features]
    write_shard(folder / shard_name(0), rows, 0, images, {})
    return RegionStore(folder)


def make_loader(store: RegionStore, size: ModelSize, with_prototypes: bool) -> Loader:
    corpus, shape = make_corpus(len(store), size), (len(store), inputs.PROTOTYPES)
    chosen = np.random.default_rng(0).integers(len(corpus.images), size=shape)
    return Loader(store, corpus, Vocabulary(corpus.spellings), chosen if with_prototypes else None)
