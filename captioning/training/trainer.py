"""The one trainer."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captioning.data.corpus import Ragged
from captioning.data.loader import Indices, Loader, chunks, prefetch
from captioning.data.vocabulary import END
from captioning.decoding.beam import BeamSearch
from captioning.decoding.decode import decode
from captioning.devices import mixed_precision
from captioning.errors import at_least, fraction, require
from captioning.models.base import Captioner
from captioning.models.packing import ImageBatch, Packed, to_device
from captioning.training.cider import Cider

CHECK_EVERY = 100  # steps between looks at the loss, each of which waits for the GPU


@dataclass(frozen=True)
class TrainConfig:
    epochs: int = 30
    images_per_batch: int = 10
    captions_per_image: int = 5
    max_words: int = 16
    learning_rate: float = 5e-4
    decay: float = 0.8
    decay_every: int = 3
    clip: float = 0.1
    sampling_step: float = 0.05
    sampling_every: int = 5
    sampling_max: float = 0.25
    validation_images: int = 5000
    validation_beam: int = 1
    validation_max_words: int = 20
    compile: bool = False

    def __post_init__(self) -> None:
        at_least(1, self, "epochs", "images_per_batch", "captions_per_image", "max_words")
        at_least(
            1, self, "decay_every", "sampling_every", "validation_beam", "validation_max_words"
        )
        at_least(2, self, "validation_images")
        fraction(self, "decay", "sampling_step", "sampling_max")
        require(self.learning_rate > 0, "learning_rate must be above 0")
        require(self.clip > 0, "clip must be above 0")

    def rate(self, epoch: int) -> float:
        return self.learning_rate * self.decay ** (epoch // self.decay_every)

    def sampling(self, epoch: int) -> float:
        return min(self.sampling_step * (epoch // self.sampling_every), self.sampling_max)


def word_frequencies(loader: Loader, images: Indices) -> Tensor:
    captions = loader.ids.take(loader.corpus.captions_of(images).values)
    counts = np.bincount(captions.values, minlength=len(loader.vocabulary)) + 1
    counts[END] += len(captions)
    return torch.from_numpy(counts / counts.sum())


def make_optimizer(model: Captioner, config: TrainConfig) -> torch.optim.Optimizer:
    return torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)


def train_step(
    model: Captioner,
    optimizer: torch.optim.Optimizer,
    images: ImageBatch,
    captions: Packed,
    clip: float,
    sampling: float = 0,
) -> Tensor:
    optimizer.zero_grad()
    with mixed_precision(images.regions.device):
        loss = model.loss(images, captions, sampling)
    loss.backward()
    for parameter in model.parameters():
        if parameter.grad is not None:
            parameter.grad.clamp_(-clip, clip)  # one pass, where `clip_grad_value_` makes two
    optimizer.step()
    return loss.detach()


class Validation:
    """CIDEr of the best caption, against references that keep their words outside the vocabulary."""

    def __init__(self, loader: Loader, images: Indices, config: TrainConfig) -> None:
        spaced = np.linspace(0, len(images) - 1, min(len(images), config.validation_images))
        self.loader, self.images, self.config = loader, images[spaced.astype(int)], config
        corpus = loader.corpus
        rows = corpus.captions_of(self.images)
        self.cider = Cider(corpus.words.take(rows.values), rows.lengths)
        spellings = {word: index for index, word in enumerate(corpus.spellings)}
        self.respell = [spellings.get(word, len(spellings)) for word in loader.vocabulary.words]

    def __call__(self, model: Captioner) -> float:
        beam, max_words = self.config.validation_beam, self.config.validation_max_words
        found = decode(BeamSearch(model), self.loader, self.images, beam, max_words, keep=1)
        captions = Ragged.of([self.respell[word] for word in best[0].words] for best in found)
        return float(self.cider(captions, np.arange(len(self.images))).mean())


def train(
    model: Captioner,
    loader: Loader,
    images: Indices,
    validate: Callable[[Captioner], float],
    config: TrainConfig,
    seed: int,
    log: Callable[[dict[str, float]], None],
    progress: Callable[..., Iterable[Any]] = lambda batches, **_: batches,
) -> dict[str, float]:
    """Cross-entropy training. Leaves the model at its best epoch, and returns that epoch's log."""
    model.start_from(word_frequencies(loader, images))
    optimizer = make_optimizer(model, config)
    if config.compile:
        model.compile_steps()
    best: dict[str, float] = {}
    for epoch in range(config.epochs):
        rng = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        for group in optimizer.param_groups:
            group["lr"] = config.rate(epoch)

        def load(part: Indices, rng: np.random.Generator = rng) -> tuple[ImageBatch, Packed]:
            captions = loader.captions(part, config.captions_per_image, config.max_words, rng)
            return to_device(loader.images(part), model.device), to_device(captions, model.device)

        parts = chunks(rng.permutation(images), config.images_per_batch)
        batches = progress(
            prefetch(load, parts), total=len(parts), desc=f"epoch {epoch + 1} of {config.epochs}"
        )
        model.train()
        total = torch.zeros((), device=model.device)
        for step, (batch, captions) in enumerate(batches, 1):
            total += train_step(
                model, optimizer, batch, captions, config.clip, config.sampling(epoch)
            )
            if step % CHECK_EVERY == 0 or step == len(parts):
                require(
                    math.isfinite(total.item()),
                    f"the loss is not finite in epoch {epoch + 1}: lower train.learning_rate",
                )
        record = {"epoch": epoch + 1, "loss": total.item() / len(parts), "CIDEr": validate(model)}
        log(record)
        if not best or record["CIDEr"] > best["CIDEr"]:
            best = record
            weights = {name: value.clone() for name, value in model.state_dict().items()}
    model.load_state_dict(weights)
    return best
