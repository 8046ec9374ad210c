"""A workspace's stored images, as one split sees them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from captioning.batches.chosen import write_prototypes
from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.retrieval.prototypes import PrototypesConfig, global_vectors
from captioning.store.artifacts import read_table
from captioning.store.embeddings import read_embeddings
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, PARSES, SplitFiles
from captioning.systems.collection import choose_prototypes


class SplitImages:
    """A `Collection`."""

    def __init__(self, split: str) -> None:
        self.files = SplitFiles(split)
        self.split = Split.read(self.files.split)
        self.store, self.corpus = (
            RegionStore(self.files.regions),
            Corpus.read(PARSES / "words.parquet"),
        )
        self.digests: Sequence[str] = read_images(DATASET).digests
        self.pool: Indices = self.split.train

    def vectors(self, source: str, images: Indices) -> Tensor:
        if source == "grid":
            every = global_vectors(self.store)
        else:
            folder = {"embed": self.files.embed, "vse": self.files.vse}[source]
            every = read_embeddings(folder / "images.parquet")
        return every[torch.tensor(images)]

    def entities(self) -> Sequence[Sequence[str]]:
        table, _ = read_table(self.files.entities / "entities.parquet", "entities")
        listed: list[list[str]] = table["entities"].to_pylist()
        return listed

    def store_prototypes(
        self, config: PrototypesConfig, seed: int, device: torch.device, out: Path
    ) -> None:
        images = np.concatenate([self.split.train, self.split.val, self.split.test])
        write_prototypes(out, choose_prototypes(self, images, config, seed, device), asdict(config))
