"""Embed whole pictures with the chosen embedder, through the user's cache of features."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from captioning.base.devices import pick_device, precision_name
from captioning.base.errors import require
from captioning.base.files import file_digest
from captioning.base.images import load_batches
from captioning.base.kernels import use_fastest_products
from captioning.base.placement import DeviceName
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.cluster import cluster_address
from captioning.store.embeddings import write_embeddings
from captioning.store.extracted import Extracted
from captioning.store.features import RegionStore
from captioning.store.shards import Job
from captioning.vision.embedders.base import Embedder
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.extractors.registry import RegionsConfig

SHARD_BATCHES = 16


def make_embedder(config: EmbedConfig, device: torch.device | DeviceName) -> Embedder[Any]:
    return config.part.loaded(pick_device(device) if isinstance(device, str) else device)


def embed_batch(embedder: Embedder[Any], images: list[Any]) -> Tensor:
    """Call the embedder, and check the shape of its result."""
    vectors = embedder.images(images)
    require(
        isinstance(vectors, Tensor) and vectors.dim() == 2 and len(vectors) == len(images),
        f"{embedder.name} must return a tensor of shape [images, width]",
    )
    return vectors.detach().float()


def _load(config: EmbedConfig, device: torch.device | DeviceName) -> Embedder[Any]:
    use_fastest_products()  # stage scripts do this, but a cluster's worker runs none
    return make_embedder(config, device)


def _embed(
    batch_size: int, precision: Precision, embedder: Embedder[Any], paths: Sequence[Path]
) -> Iterator[list[Tensor]]:
    for batch in load_batches(paths, embedder.prepare, batch_size):
        with using_precision(precision):
            vectors = embed_batch(embedder, batch)
        yield list(vectors.cpu())


def vector_table(vectors: list[Tensor]) -> pa.Table:
    values = torch.stack(vectors).numpy()
    return pa.table({"vector": pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])})


def embed_from_regions(config: EmbedConfig, store: RegionStore, out: Path) -> bool:
    """If the extractor ran the embedder's network, write the embeddings from the stored regions.

    Returns False, and writes nothing, if the networks differ.
    """
    embedder = config.shared_with(RegionsConfig.from_header(store.made_by, "geometry").part)
    if embedder is None:
        return False
    first = torch.tensor(np.stack([store[image].features[0] for image in range(len(store))]))
    vectors = embedder.loaded(torch.device("cpu")).from_regions(first.float())
    write_embeddings(out, vectors, config.made_by())
    return True


def extract_embeddings(
    config: EmbedConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    out: Path,
    depends_on: Sequence[Path] = (),
) -> None:
    vectors = image_vectors(config, paths, digests, device, depends_on)
    write_embeddings(out, vectors, config.made_by())


def image_vectors(
    config: EmbedConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    depends_on: Sequence[Path] = (),
    load: Callable[[], Embedder[Any]] | None = None,
) -> Tensor:
    """Return the vectors [pictures, width], computing only those that the cache lacks.

    The files in `depends_on` are part of the cache's key. Give `load` to reuse a loaded embedder.
    """
    rounding = precision_name(device, bool(cluster_address()))
    files = sorted(map(file_digest, depends_on))
    job = Job(
        name="embed",
        unit="image",
        recipe=[config.made_by(), rounding, config.part.revision(), files],
        load=load if load and not cluster_address() else partial(_load, config, device),
        compute=partial(_embed, config.batch_size, PRECISION.get()),
        table=vector_table,
    )
    cache = Extracted(job)
    cache.fill(paths, digests, config.batch_size * SHARD_BATCHES)
    values = cache.take(digests)["vector"].values.to_numpy()
    return torch.tensor(values).view(len(paths), -1)
