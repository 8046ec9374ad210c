"""Opening a workspace's stored files, for the stages that feed a network."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from captioning.batches.chosen import read_prototypes
from captioning.batches.corpus import Corpus
from captioning.batches.lengths import Lengths
from captioning.batches.loader import Indices, Loader
from captioning.batches.sentences import STOP, sentence_ends, with_stops
from captioning.batches.vocabulary import Tokenizer, Vocabulary
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.retrieval.entity_shares import EntityShares
from captioning.retrieval.prototypes import global_vectors
from captioning.store.artifacts import read_table
from captioning.store.embeddings import read_embeddings
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, PARSES, SplitFiles
from captioning.systems.components import ComponentFiles
from captioning.systems.config import SystemConfig


def open_loader(files: SplitFiles, prototypes: Path | None = None) -> Loader:
    corpus, vocabulary = Corpus.read(PARSES / "words.parquet"), Vocabulary.read(files.vocabulary)
    return Loader(
        RegionStore(files.regions),
        corpus,
        vocabulary,
        read_prototypes(prototypes) if prototypes else None,
        with_stops(corpus, sentence_ends(PARSES, corpus)) if STOP in vocabulary.words else None,
    )


def training_lengths(files: SplitFiles, tokenizer: Tokenizer | None) -> Lengths:
    """The number of tokens in each training caption. `tokenizer` is a model's own, if it has one."""
    loader = open_loader(files)
    loader.use(tokenizer)
    return loader.lengths(Split.read(files.split).train)


def system_files(files: SplitFiles, model: str, config: SystemConfig) -> ComponentFiles:
    return ComponentFiles(
        model=files.checkpoint(model, config.self_critical),
        vocabulary=files.vocabulary,
        prior=files.prior,
        planner=files.planner,
        vse=files.vse / "model.safetensors",
        evidence=files.evidence,
        frequencies=files.frequencies,
    )


class StoredImages:
    """A workspace's images as a `Collection`. Only those in `pool` can be prototypes."""

    def __init__(self, files: SplitFiles, pool: Indices) -> None:
        self.files, self.pool = files, pool
        self.store = RegionStore(files.regions)
        self.corpus = Corpus.read(PARSES / "words.parquet")
        self.digests: Sequence[str] = read_images(DATASET).digests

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

    def entity_shares(self) -> EntityShares:
        return EntityShares.fit(self.store, self.corpus, self.digests, self.pool)
