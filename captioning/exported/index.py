"""An export's index of prototypes for RAC: the features and captions of the training images only."""

import shutil
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from tqdm import tqdm

from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices, region_batch
from captioning.batches.packing import to_device
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.experiment.loading import StoredImages
from captioning.exported.manifest import Manifest
from captioning.models.noisy_or import NoisyOr
from captioning.retrieval.entities import fold_of
from captioning.retrieval.entity_shares import EntityShares
from captioning.retrieval.prototypes import (
    PrototypesConfig,
    global_vectors,
)
from captioning.store.artifacts import read_table, write_table
from captioning.store.embeddings import read_embeddings
from captioning.store.features import RegionStore, shard_name, write_shard
from captioning.store.layout import DATASET, PARSES, SplitFiles
from captioning.store.weights import read_weights

SHARD = 1024
SHARES = "entity_shares.safetensors"


def _copy_rows(source: Path, kind: str, rows: Indices, out: Path) -> None:
    table, made_by = read_table(source, kind)
    write_table(out, table.take(rows), kind, made_by)


def write_index(files: SplitFiles, config: PrototypesConfig, out: Path) -> None:
    train, store = Split.read(files.split).train, RegionStore(files.regions)
    _copy_rows(DATASET / "images.parquet", "images", train, out / "images.parquet")
    words, _ = read_table(PARSES / "words.parquet", "words")
    words = words.filter(np.isin(words["image"].to_numpy(), train))
    images = pa.array(np.searchsorted(train, words["image"].to_numpy()))
    words = words.drop_columns("image").append_column("image", images)
    write_table(out / "words.parquet", words, "words", {})
    for number, shard in enumerate(batched(tqdm(train, "index", unit="image", delay=2), SHARD)):
        regions = [store[image] for image in shard]
        write_shard(out / "regions" / shard_name(number), regions, number * SHARD, len(train), {})
    if config.whole_pool:
        StoredImages(files, train).entity_shares().write(out / SHARES)
    elif config.retriever != "random":
        shutil.copyfile(files.entities / "predictor.safetensors", out / "entities.safetensors")
    if source := {"embed": files.embed, "vse": files.vse}.get(config.retriever):
        _copy_rows(source / "images.parquet", "embeddings", train, out / "vectors.parquet")


class PrototypeIndex:
    def __init__(self, folder: Path, manifest: Manifest, device: torch.device) -> None:
        assert manifest.prototypes is not None
        self.config, self.manifest, self.device = manifest.prototypes, manifest, device
        self.images, self.store = read_images(folder), RegionStore(folder / "regions")
        self.corpus = Corpus.read(folder / "words.parquet")
        if self.config.retriever == "random":
            return
        if self.config.retriever == "grid":
            self.vectors = global_vectors(self.store)
        else:
            self.vectors = read_embeddings(folder / "vectors.parquet")
        if self.config.whole_pool:
            self.entity_shares = EntityShares.read(folder / SHARES)
            return
        tensors, made_by = read_weights(folder / "entities.safetensors", "entity predictor")
        self.labels: list[str] = made_by["labels"]
        self.folds = torch.nn.ModuleList(
            NoisyOr(self.store.width, len(self.labels)) for _ in range(len(tensors) // 2)
        )
        self.folds.load_state_dict(tensors)
        self.folds.to(device)

    @torch.no_grad()
    def entities(self, store: RegionStore, image: int, digest: str) -> list[str]:
        predictor = self.folds[fold_of(digest, len(self.folds))]
        assert isinstance(predictor, NoisyOr)
        batch = to_device(region_batch(store, np.array([image])), self.device)
        count = min(self.manifest.entities, len(self.labels))
        top = predictor.log_absent(batch)[0].topk(count, largest=False)
        return [self.labels[label] for label in top.indices.tolist()]
