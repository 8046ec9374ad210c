"""Training the planner on one split's training images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from captioning.base.devices import send
from captioning.base.errors import at_least, require
from captioning.batches.corpus import Ragged
from captioning.batches.loader import Indices, Loader, chunks, prefetch, region_batch
from captioning.batches.packing import ImageBatch, to_device
from captioning.composers.optimization import BIAS_RATE, mean_region, minimize
from captioning.composers.planning.inventory import count_bindings
from captioning.composers.planning.planner import Planner
from captioning.language.tree import Parse


@dataclass(frozen=True)
class PlannerConfig:
    words: int = 200  # the limit for each of: subjects, other nouns, and modifiers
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
    """Train a planner. `parses` must hold the parses of the images' captions, in order."""
    torch.manual_seed(seed)
    rng, known = np.random.default_rng(seed), set(loader.vocabulary.words)
    inventory, bindings = count_bindings(parses, known, config.min_count, config.words)
    starts = np.searchsorted(bindings[:, 0], loader.corpus.captions_of(images).offsets)
    of_image = Ragged(np.arange(len(bindings)), starts)
    useful = np.flatnonzero(of_image.lengths)

    def batches(parts: list[Indices]) -> Iterator[ImageBatch]:
        return prefetch(lambda p: to_device(region_batch(loader.store, images[p]), device), parts)

    planner = Planner(inventory, loader.store.width)
    planner.centre = mean_region(loader.store, rng.permutation(images))
    np.add.at(planner.counts.numpy(), (bindings[:, 1], bindings[:, 2]), 1)
    planner.words.bias.detach().copy_(
        torch.cat([planner.counts.sum(1), planner.counts.sum(0)]).log1p()
    )
    planner.to(device)

    parts = [
        p for _ in range(config.epochs) for p in chunks(rng.permutation(useful), config.batch_size)
    ]

    def losses() -> Iterator[torch.Tensor]:
        for part, batch in zip(tqdm(parts, "planner", mininterval=2), batches(parts), strict=True):
            rows = of_image.take(part)
            image = np.repeat(np.arange(len(part)), rows.lengths)
            own = np.column_stack([image, bindings[rows.values, 1:]])
            yield planner.loss(batch, send(torch.from_numpy(own), device), config.dropout)

    layer, rate = planner.words, config.learning_rate
    minimize([([layer.weight], rate), ([layer.bias], BIAS_RATE * rate)], len(parts), losses())
    with torch.no_grad():
        planner.usual.zero_()
        for batch in batches(chunks(useful, 256)):
            planner.usual += planner.shares(batch).sum(0)
    require(
        planner.usual.isfinite().all(),
        "the planner's loss is not finite: lower planner.learning_rate",
    )
    return planner
