"""RAC's prototype index: a split's training images and captions, and nothing of any other."""

import shutil
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from captioning.artifacts import read_table, write_table
from captioning.data.corpus import Corpus
from captioning.data.dataset import read_images
from captioning.data.embeddings import read_embeddings
from captioning.data.features import Regions, RegionStore, shard_name, write_shard
from captioning.data.loader import Indices, region_batch
from captioning.data.split import Split
from captioning.exported.manifest import Manifest
from captioning.layout import DATASET, EMBED, PARSES, REGIONS, SplitFiles
from captioning.models.noisy_or import NoisyOr
from captioning.models.packing import to_device
from captioning.retrieval.entities import fold_of
from captioning.retrieval.prototypes import (
    PrototypesConfig,
    global_vectors,
    random_prototypes,
    select_prototypes,
)
from captioning.weights import read_weights

SHARD = 1024


class Joined(RegionStore):
    """The images of `first`, if any, and then new ones, rounded as a stored one would be."""

    def __init__(self, first: RegionStore | None, new: Sequence[Regions]) -> None:
        self._shards = list(first._shards) if first else []
        places = [first._places] if first else []
        for regions in new:
            places.append(np.array([[len(self._shards), 0, len(regions.features)]]))
            features = regions.features.astype(np.float16)
            self._shards.append(Regions(features, regions.boxes, regions.classes))
        self._places = np.concatenate(places)
        self.width = new[0].features.shape[1]


def _copy_rows(source: Path, kind: str, rows: Indices, out: Path) -> None:
    table, made_by = read_table(source, kind)
    write_table(out, table.take(rows), kind, made_by)


def write_index(files: SplitFiles, config: PrototypesConfig, out: Path) -> None:
    train, store = Split.read(files.split).train, RegionStore(REGIONS)
    _copy_rows(DATASET / "images.parquet", "images", train, out / "images.parquet")
    words, _ = read_table(PARSES / "words.parquet", "words")
    words = words.filter(np.isin(words["image"].to_numpy(), train))
    images = pa.array(np.searchsorted(train, words["image"].to_numpy()))
    words = words.drop_columns("image").append_column("image", images)
    write_table(out / "words.parquet", words, "words", {})
    for number, shard in enumerate(batched(tqdm(train, "index", unit="image", delay=2), SHARD)):
        regions = [store[image] for image in shard]
        write_shard(out / "regions" / shard_name(number), regions, number * SHARD, len(train), {})
    if config.retriever != "random":
        shutil.copyfile(files.entities / "predictor.safetensors", out / "entities.safetensors")
    if source := {"embed": EMBED, "vse": files.vse}.get(config.retriever):
        _copy_rows(source / "images.parquet", "embeddings", train, out / "vectors.parquet")


class Index:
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
        tensors, made_by = read_weights(folder / "entities.safetensors", "entity predictor")
        self.labels: list[str] = made_by["labels"]
        self.folds = torch.nn.ModuleList(
            NoisyOr(self.store.width, len(self.labels)) for _ in range(len(tensors) // 2)
        )
        self.folds.load_state_dict(tensors)
        self.folds.to(device)

    @torch.no_grad()
    def _entities(self, store: RegionStore, image: int, digest: str) -> list[str]:
        predictor = self.folds[fold_of(digest, len(self.folds))]
        assert isinstance(predictor, NoisyOr)
        absent = predictor.log_absent(
            to_device(region_batch(store, np.array([image])), self.device)
        )
        top = absent[0].topk(min(self.manifest.entities, len(self.labels)), largest=False)
        return [self.labels[label] for label in top.indices.tolist()]

    def choose(
        self, store: RegionStore, digests: Sequence[str], vectors: Tensor | None
    ) -> NDArray[np.int64]:
        """Prototypes, as the loader takes them, for the new images at the end of `store`."""
        pool, queries = np.split(np.arange(len(store)), [len(self.store)])
        every = [*self.images.digests, *digests]
        if vectors is None:
            count, seed = self.config.count, self.manifest.seed
            return random_prototypes(self.corpus, every, pool, queries, count, seed)
        entities: list[list[str]] = [[]] * len(pool)
        entities += (self._entities(store, image, every[image]) for image in queries.tolist())
        vectors = torch.cat([self.vectors, vectors]).to(self.device)
        return select_prototypes(self.corpus, vectors, every, pool, queries, entities, self.config)
