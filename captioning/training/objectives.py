"""The training objectives: cross-entropy and self-critical training (RAC's equations 2 and 3)."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from captioning.base.devices import mixed_precision, send
from captioning.batches.lengths import decoding_limit, training_limit
from captioning.batches.loader import Indices, Loader, chunks, region_batch
from captioning.batches.packing import ImageBatch, Layout, Packed, pack, to_device
from captioning.batches.vocabulary import END
from captioning.decoding.beam import ban
from captioning.decoding.sampling import sample
from captioning.evaluation.cider import Cider, length_tolerance, with_end
from captioning.models.base import Captioner
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.spelling import Speller

# For `fit_start`: the images per batch, and a limit on captions per image that takes them all.
FITTING_BATCH, EVERY = 256, 1_000


class StepLoss(NamedTuple):
    loss: Tensor  # the value to log
    tokens: int  # the number of tokens that the gradients are averaged over


class Captioned(NamedTuple):
    images: ImageBatch
    captions: Packed


class Uncaptioned(NamedTuple):
    images: ImageBatch
    indices: Indices  # the images' indices in the data set, for looking up their references


class Objective[Batch](Protocol):
    model: Captioner

    def begin_epoch(self, epoch: int) -> None: ...

    def load(self, images: Indices, rng: np.random.Generator) -> Batch:
        """Load a batch onto the model's device. This is called in advance, from a background thread."""

    def backward(self, batch: Batch) -> StepLoss:
        """Compute the gradients of the batch's mean loss per token."""


def word_frequencies(loader: Loader, images: Indices) -> Tensor:
    captions = loader.written_ids.take(loader.corpus.captions_of(images).values)
    counts = np.bincount(captions.values, minlength=len(loader.tokenizer)) + 1
    counts[END] += len(captions)
    return torch.from_numpy(counts / counts.sum())


def start_model(model: Captioner, loader: Loader, images: Indices, max_words: int) -> None:
    """Initialize the weights that depend on the training data, such as the output bias."""
    frequencies, rng = word_frequencies(loader, images), np.random.default_rng(0)
    model.start_from(frequencies)
    batches = (
        (region_batch(loader.store, part), loader.captions(part, EVERY, max_words, rng))
        for part in chunks(images, FITTING_BATCH)
    )
    model.fit_start(frequencies, batches)


class CrossEntropy:
    """The cross-entropy of equation 2, plus any other loss terms that the model has."""

    def __init__(
        self, model: Captioner, loader: Loader, images: Indices, config: TrainConfig
    ) -> None:
        self.model, self.loader, self.config, self.sampling = model, loader, config, 0.0
        self.max_words = config.max_words or training_limit(loader.lengths(images))
        start_model(model, loader, images, self.max_words)

    def begin_epoch(self, epoch: int) -> None:
        self.model.train().begin_epoch(epoch)
        self.sampling = self.config.sampling(epoch)

    def load(self, images: Indices, rng: np.random.Generator) -> Captioned:
        each, device = self.config.captions_per_image, self.model.device
        captions = self.loader.captions(images, each, self.max_words, rng)
        return Captioned(to_device(self.loader.images(images), device), to_device(captions, device))

    def backward(self, batch: Captioned) -> StepLoss:
        images, captions = batch
        return StepLoss(self.model.backward(images, captions, self.sampling), len(captions.targets))


def advantages(rewards: NDArray[np.float64], baseline: str) -> NDArray[np.float64]:
    """Subtract the baseline from the rewards, and return the advantages [images, samples].

    With the greedy baseline, the last column of `rewards` is the greedy caption's reward.
    """
    if baseline == "greedy":
        return rewards[:, :-1] - rewards[:, -1:]
    others: NDArray[np.float64] = (rewards.sum(1, keepdims=True) - rewards) / (rewards.shape[1] - 1)
    return rewards - others


def policy_loss(logits: Tensor, captions: Packed, advantage: Tensor) -> Tensor:
    """Return the mean of -advantage × log p over tokens, with the same words banned as in sampling."""
    logits = ban(captions.biased(logits).clone(), first=captions.sizes[0])
    return (F.cross_entropy(logits, captions.targets, reduction="none") * advantage).mean()


class SelfCritical:
    """Self-critical training (equation 3; Rennie et al. 2017).

    The reward is CIDEr-D, with the end token counted as a word. Dropout is off, so that captions
    are sampled from the same policy whose gradient is taken.
    """

    def __init__(
        self,
        model: Captioner,
        loader: Loader,
        images: Indices,
        config: SelfCriticalConfig,
        train: TrainConfig,
    ) -> None:
        self.model, self.loader, self.config, self.train = model, loader, config, train
        lengths = loader.lengths(images)
        self.max_words = train.validation_max_words or decoding_limit(lengths)
        self.place = np.full(len(loader.store), -1)
        self.place[images] = np.arange(len(images))
        rows, self.spell = loader.corpus.captions_of(images), Speller(loader)
        references = loader.corpus.words.take(rows.values)
        sigma = length_tolerance(lengths, self.max_words)
        self.cider = Cider(with_end(references, self.spell.end), rows.lengths, sigma)

    def begin_epoch(self, epoch: int) -> None:
        self.model.eval().begin_epoch(self.train.epochs + epoch)

    def load(self, images: Indices, rng: np.random.Generator) -> Uncaptioned:
        return Uncaptioned(to_device(self.loader.images(images), self.model.device), images)

    def rewards(self, captions: list[list[int]], images: Indices) -> NDArray[np.float64]:
        return self.cider(self.spell(captions), self.place[images])

    def backward(self, batch: Uncaptioned) -> StepLoss:
        """Sample captions and compute the policy gradient. The logged loss is minus the mean reward."""
        (seen, images), model, config = batch, self.model, self.config
        each, device = config.samples + (config.baseline == "greedy"), model.device
        owners = np.repeat(np.arange(len(images)), each)
        drawn = np.tile(np.arange(each) < config.samples, len(images))
        with mixed_precision(device):
            memory = model.encode(seen)
            layout = to_device(Layout.of(owners, len(images)), device)
            greedy = send(torch.from_numpy(~drawn), device)
            shares = model.word_predictor(seen) if model.word_predictor else None
            captions = sample(model, memory, layout, greedy, self.max_words, shares)
            rewards = self.rewards(captions, images[owners])
            targets = [captions[row] for row in np.flatnonzero(drawn)]
            packed, source = pack(targets, owners[drawn], len(images))
            advantage = advantages(rewards.reshape(-1, each), config.baseline)
            by_token = np.repeat(advantage.ravel(), [len(words) for words in targets])[source]
            packed, weights = (
                model.with_word_bias(seen, to_device(packed, device)),
                send(torch.tensor(by_token).float(), device),
            )
            loss = policy_loss(model.predict(memory, packed), packed, weights)
        loss.backward()
        return StepLoss(loss.new_full((), -rewards[drawn].mean()), len(source))
