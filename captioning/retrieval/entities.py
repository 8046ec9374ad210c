"""RAC's g_x: the objects, attributes and predicates of an image, predicted from its regions alone.

A noisy-or over regions is trained on the scene graphs of the training captions. Each training image
is predicted by a model that was not trained on it. Otherwise its prototypes would leak its
captions, and the captioner would rely on prototypes more than it can at test time.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from captioning.base.devices import send
from captioning.base.errors import at_least, require
from captioning.batches.corpus import Corpus, Ragged
from captioning.batches.loader import Indices, chunks, prefetch, region_batch
from captioning.batches.packing import to_device
from captioning.benchmark.split import Split
from captioning.models.noisy_or import NoisyOr, noisy_or_loss
from captioning.store.artifacts import write_table
from captioning.store.features import RegionStore
from captioning.store.weights import write_weights


@dataclass(frozen=True)
class EntitiesConfig:
    labels: int = 1000
    min_images: int = 10
    top: int = 15
    folds: int = 3
    epochs: int = 4
    batch_size: int = 64
    learning_rate: float = 2e-3

    def __post_init__(self) -> None:
        at_least(1, self, "labels", "min_images", "top", "epochs", "batch_size")
        at_least(2, self, "folds")
        require(self.learning_rate > 0, "learning_rate must be above 0")


def fold_of(digest: str, folds: int) -> int:
    """Assign a fold from the picture's digest, so that copies share a fold and new pictures get one."""
    return int(digest[:8], 16) % folds


def image_labels(corpus: Corpus, images: Indices, labels: Indices) -> NDArray[np.bool_]:
    """Return a mask [images, labels] of the entities that occur in any caption of each image."""
    rows = corpus.captions_of(images)
    entities = corpus.entities.take(rows.values)
    owner = np.repeat(np.repeat(np.arange(len(images)), rows.lengths), entities.lengths)
    column = np.full(len(corpus.lemmas), len(labels))
    column[labels] = np.arange(len(labels))
    present = np.zeros((len(images), len(labels) + 1), bool)
    present[owner, column[entities.values]] = True
    return present[:, :-1]


def frequent_entities(corpus: Corpus, train: Indices, config: EntitiesConfig) -> Indices:
    rows = corpus.captions_of(train).values
    entities: Ragged = corpus.entities.take(rows)
    image = np.repeat(corpus.images[rows], entities.lengths)
    seen = np.unique(image * len(corpus.lemmas) + entities.values) % len(corpus.lemmas)
    counts = np.bincount(seen, minlength=len(corpus.lemmas))
    labels = np.lexsort((np.array(corpus.lemmas), -counts))[: config.labels]
    labels = labels[counts[labels] >= config.min_images]
    require(
        len(labels),
        f"no entity is in {config.min_images} training images: lower entities.min_images",
    )
    return labels


def fit(
    store: RegionStore,
    images: Indices,
    present: NDArray[np.bool_],
    config: EntitiesConfig,
    rng: np.random.Generator,
    device: torch.device,
) -> NoisyOr:
    model = NoisyOr(store.width, present.shape[1]).to(device)
    # Begin at each label's base rate, shared among the regions.
    rate = (present.sum(0) + 1) / (len(present) + 2) / len(store[images[0]].features)
    nn.init.zeros_(model.weight)
    model.bias.detach().copy_(torch.from_numpy(rate).logit())
    parts = [
        part
        for _ in range(config.epochs)
        for part in chunks(rng.permutation(len(images)), config.batch_size)
    ]
    optimizer = torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(parts))
    batches = prefetch(lambda part: to_device(region_batch(store, images[part]), device), parts)
    for part, batch in zip(
        tqdm(parts, "entities", mininterval=2, leave=False), batches, strict=True
    ):
        optimizer.zero_grad()
        noisy_or_loss(
            model.log_absent(batch), send(torch.from_numpy(present[part]), device)
        ).backward()
        optimizer.step()
        schedule.step()
    return model


def predict_entities(
    store: RegionStore,
    corpus: Corpus,
    split: Split,
    digests: Sequence[str],
    config: EntitiesConfig,
    seed: int,
    device: torch.device,
    out: Path,
) -> None:
    labels = frequent_entities(corpus, split.train, config)
    fold = np.array([fold_of(digest, config.folds) for digest in digests])
    top = np.empty((len(store), min(config.top, len(labels))), np.int64)
    weights: dict[str, Tensor] = {}
    for index in range(config.folds):
        train = split.train[fold[split.train] != index]
        require(len(train), "there are too few training images for entities.folds")
        rng = np.random.default_rng([seed, index])
        model = fit(store, train, image_labels(corpus, train, labels), config, rng, device)
        weights |= model.state_dict(prefix=f"{index}.")
        for part in chunks(np.flatnonzero(fold == index), 256):
            with torch.no_grad():
                absent = model.log_absent(to_device(region_batch(store, part), device))
            top[part] = absent.topk(top.shape[1], largest=False).indices.cpu().numpy()

    names = np.array(corpus.lemmas)[labels]
    precision = {
        part: float(np.take_along_axis(image_labels(corpus, images, labels), top[images], 1).mean())
        for part, images in (("train", split.train), ("val", split.val))
    }
    made_by = {**asdict(config), "labels": len(labels), "precision": precision}
    write_table(
        out / "entities.parquet", pa.table({"entities": names[top].tolist()}), "entities", made_by
    )
    write_weights(
        out / "predictor.safetensors", weights, "entity predictor", {"labels": names.tolist()}
    )
