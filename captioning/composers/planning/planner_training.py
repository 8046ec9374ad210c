"""Training the planner on one split's training images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional as F
from tqdm import tqdm

from captioning.base.devices import send
from captioning.base.errors import at_least, require
from captioning.batches.corpus import Ragged
from captioning.batches.loader import Indices, Loader, chunks, prefetch, region_batch
from captioning.batches.packing import ImageBatch, to_device
from captioning.composers.planning.bindings import count_bindings
from captioning.composers.planning.planner import Planner
from captioning.language.tree import Parse

BIAS_RATE = 10  # times the weights' rate
CENTRED_ON = 2000  # images


@dataclass(frozen=True)
class PlannerConfig:
    words: int = 200  # at most, of subjects, of other nouns, and of modifiers
    min_count: int = 20
    epochs: int = 4
    batch_size: int = 64
    learning_rate: float = 3e-3
    dropout: float = 0.2

    def __post_init__(self) -> None:
        at_least(1, self, "words", "min_count", "epochs", "batch_size")
        require(self.learning_rate > 0, "learning_rate must be above 0")
        require(0 <= self.dropout < 1, f"dropout must be from 0 to below 1, not {self.dropout}")


def fit_planner(
    loader: Loader,
    images: Indices,
    parses: Iterable[Parse],
    config: PlannerConfig,
    seed: int,
    device: torch.device,
) -> Planner:
    """`parses` are those of the images' captions, in order."""
    torch.manual_seed(seed)
    rng, known = np.random.default_rng(seed), set(loader.vocabulary.words)
    inventory, bindings = count_bindings(parses, known, config.min_count, config.words)
    starts = np.searchsorted(bindings[:, 0], loader.corpus.captions_of(images).offsets)
    of_image = Ragged(np.arange(len(bindings)), starts)
    useful = np.flatnonzero(of_image.lengths)

    def batches(parts: list[Indices]) -> Iterator[ImageBatch]:
        return prefetch(lambda p: to_device(region_batch(loader.store, images[p]), device), parts)

    planner = Planner(inventory, loader.store.width)
    some = rng.permutation(images)[:CENTRED_ON]
    regions = (torch.tensor(loader.store[image].features).float() for image in some)
    planner.centre = torch.stack([F.layer_norm(r, r.shape[1:]).mean(0) for r in regions]).mean(0)
    np.add.at(planner.counts.numpy(), (bindings[:, 1], bindings[:, 2]), 1)
    planner.words.bias.detach().copy_(
        torch.cat([planner.counts.sum(1), planner.counts.sum(0)]).log1p()
    )
    planner.to(device)

    rates = ((planner.words.weight, 1), (planner.words.bias, BIAS_RATE))
    groups = [{"params": [p], "lr": config.learning_rate * times} for p, times in rates]
    optimizer = torch.optim.Adam(groups, fused=True)
    parts = [
        p for _ in range(config.epochs) for p in chunks(rng.permutation(useful), config.batch_size)
    ]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(parts))
    for part, batch in zip(tqdm(parts, "planner", mininterval=2), batches(parts), strict=True):
        rows = of_image.take(part)
        own = np.column_stack(
            [np.repeat(np.arange(len(part)), rows.lengths), bindings[rows.values, 1:]]
        )
        optimizer.zero_grad()
        planner.loss(batch, send(torch.from_numpy(own), device), config.dropout).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        planner.usual.zero_()
        for batch in batches(chunks(useful, 256)):
            planner.usual += planner.shares(batch).sum(0)
    require(
        planner.usual.isfinite().all(), "the planner's loss is not finite: lower its learning_rate"
    )
    return planner
