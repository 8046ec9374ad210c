"""The training loop that every model uses."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NotRequired, Protocol, TypedDict

import numpy as np
import torch
from torch import Tensor

from captioning.base.errors import require
from captioning.batches.lengths import decoding_limit
from captioning.batches.loader import Indices, Loader, chunks, prefetch
from captioning.batches.packing import ImageBatch, Packed
from captioning.decoding.beam import BeamSearch
from captioning.decoding.decode import decode
from captioning.decoding.rules import Rules
from captioning.evaluation.cider import Cider, length_tolerance
from captioning.models.base import Captioner
from captioning.training.config import TrainConfig
from captioning.training.objectives import Objective
from captioning.training.optimizer import Optimizer
from captioning.training.parallel import average_gradients, rank, ranks, total
from captioning.training.spelling import Speller

CHECK_EVERY = 100  # steps between checks of the loss, each of which waits for the GPU


class EpochRecord(TypedDict):
    """One epoch's results. A checkpoint's header stores these records unchanged."""

    epoch: int  # counted from 1
    loss: float
    CIDEr: NotRequired[float]  # if there is validation


@dataclass
class Progress:
    history: list[EpochRecord] = field(default_factory=list)  # a record for each finished epoch
    step: int = 0  # the steps taken in the current epoch
    loss: float = 0  # the loss, summed over those steps
    weights: dict[str, Tensor] = field(default_factory=dict)  # the weights after the best epoch
    # Snapshots at `keep_steps`, named STEP.PARAMETER.
    kept: dict[str, Tensor] = field(default_factory=dict)

    @property
    def best(self) -> EpochRecord:
        return max(self.history, key=lambda record: record.get("CIDEr", record["epoch"]))


class Keeper(Protocol):
    """Saves and restores a run's state. `resume.Resume` implements it."""

    def save(self, model: Captioner, optimizer: Optimizer, at: Progress, last: bool) -> None: ...

    def restore(self, model: Captioner, optimizer: Optimizer) -> Progress: ...


def train_step(
    model: Captioner,
    optimizer: Optimizer,
    images: ImageBatch,
    captions: Packed,
    sampling: float = 0,
) -> Tensor:
    """Take one cross-entropy step in a single process, on a batch that is already on the device."""
    optimizer.zero_grad()
    loss = model.backward(images, captions, sampling)
    optimizer.step()
    return loss


class Validation:
    """Computes a model's CIDEr on validation images. References keep their out-of-vocabulary words."""

    def __init__(
        self, loader: Loader, images: Indices, config: TrainConfig, training: Indices
    ) -> None:
        """The captions of the `training` images determine the limit on a caption's length."""
        lengths = loader.lengths(training)
        self.max_words = config.validation_max_words or decoding_limit(lengths)
        self.rules = Rules.fitted(lengths, self.max_words)
        spaced = np.linspace(0, len(images) - 1, min(len(images), config.validation_images))
        self.loader, self.images, self.config = loader, images[spaced.astype(int)], config
        corpus = loader.corpus
        rows = corpus.captions_of(self.images)
        sigma = length_tolerance(lengths, self.max_words)
        self.cider = Cider(corpus.words.take(rows.values), rows.lengths, sigma)
        self.spell = Speller(loader)

    def __call__(self, model: Captioner) -> float:
        beam, max_words = self.config.validation_beam, self.max_words
        own = np.arange(rank(), len(self.images), ranks())
        search = BeamSearch(model, rules=self.rules)
        found = decode(search, self.loader, self.images[own], beam, max_words, keep=1)
        captions = self.spell(best[0].words for best in found)
        score = self.cider(captions, own).sum() if len(own) else 0.0
        return total(torch.tensor(score, dtype=torch.float64, device=model.device)).item() / len(
            self.images
        )


def train[Batch](
    objective: Objective[Batch],
    images: Indices,
    validate: Callable[[Captioner], float] | None,
    config: TrainConfig,
    seed: int,
    log: Callable[[EpochRecord], None] = lambda _: None,
    progress: Callable[..., Iterable[tuple[Batch, bool]]] = lambda batches, **_: batches,
    keeper: Keeper | None = None,
) -> Progress:
    """Train the objective's model, and leave it with the weights of its best epoch.

    Without `validate`, the last epoch counts as the best.
    """
    model = objective.model
    optimizer = Optimizer(model, config)
    if config.compile:
        model.compile_steps()
    steps = config.epochs * math.ceil(len(images) / config.images_per_batch)
    require(
        max(config.keep_steps, default=0) <= steps,
        f"a system's `step` is beyond the {steps:,} steps that training takes",
    )
    at = keeper.restore(model, optimizer) if keeper else Progress()
    for earlier in at.history:
        log(earlier)
    for epoch in range(len(at.history), config.epochs):
        rng = np.random.default_rng([seed, epoch])
        epoch_seed = int(rng.integers(2**63))
        if rank() or not at.step:  # in mid-epoch, process 0 keeps its restored random state
            torch.manual_seed(epoch_seed + rank())
        parts = chunks(rng.permutation(images), config.images_per_batch)

        def load(step: int, epoch: int = epoch, parts: list[Indices] = parts) -> tuple[Batch, bool]:
            # A process with no images runs on a dummy image, whose gradient gets weight 0.
            own = parts[step][rank() :: ranks()]
            rng = np.random.default_rng([seed, epoch, step, rank()])
            return objective.load(own if len(own) else parts[step][:1], rng), len(own) > 0

        batches = progress(
            prefetch(load, range(at.step, len(parts))),
            initial=at.step,
            total=len(parts),
            desc=f"epoch {epoch + 1} of {config.epochs}",
        )
        objective.begin_epoch(epoch)
        summed = torch.full((), float(at.loss), device=model.device)
        for batch, counts in batches:
            at.step += 1
            taken = epoch * len(parts) + at.step
            optimizer.set_rate(config.rate(epoch) * config.ramp(taken, steps))
            optimizer.zero_grad()
            loss, tokens = objective.backward(batch)
            summed += average_gradients(model, loss, tokens * counts)
            optimizer.step()
            if taken in config.keep_steps:
                at.kept |= {f"{taken}.{n}": x.cpu().clone() for n, x in model.state_dict().items()}
            if at.step % CHECK_EVERY == 0 or at.step == len(parts):
                at.loss = summed.item()
                require(
                    math.isfinite(at.loss) and all(p.isfinite().all() for p in model.parameters()),
                    f"the loss is not finite in epoch {epoch + 1}: lower the learning_rate",
                )
                if keeper:
                    keeper.save(model, optimizer, at, last=False)
        record = EpochRecord(epoch=epoch + 1, loss=at.loss / len(parts))
        if validate:
            record["CIDEr"] = validate(model)
        at.history, at.step, at.loss = [*at.history, record], 0, 0
        if at.best is record:
            at.weights = {name: value.clone() for name, value in model.state_dict().items()}
        log(record)
    if keeper:
        keeper.save(model, optimizer, at, last=True)
    model.load_state_dict(at.weights)
    return at
