"""Let our trainer and beam search drive the peer's UpDown, so that both sides are scored alike.

The forward pass, the loss, the padded batches and the initial weights are the peer's own.
"""

from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.devices import precision_on
from captioning.batches.lengths import training_limit
from captioning.batches.loader import Indices, Loader
from captioning.batches.packing import ImageBatch, Layout
from captioning.batches.vocabulary import END
from captioning.models.base import Captioner, NetworkConfig, State
from captioning.training.config import TrainConfig
from captioning.training.objectives import StepLoss
from measure.peer import peer_loss, peer_updown


class PeerDecoder(nn.Module):
    """The peer's model, with the methods that our beam search calls. It runs on the CPU."""

    device, word_predictor = torch.device("cpu"), None

    def __init__(self, checkout: Path, network: NetworkConfig, words: int, width: int) -> None:
        super().__init__()
        self.peer = peer_updown(checkout, network, words, width)
        self.words, self.normalize = words, network.normalize

    def features(self, images: ImageBatch) -> tuple[Tensor, Tensor]:
        """Return the mean region and the regions, as our models see them."""
        regions = images.regions.float()
        regions = F.layer_norm(regions, regions.shape[2:]) if self.normalize else regions
        return regions.mean(1), regions

    def tables(self) -> None:
        return None

    def encode(self, images: ImageBatch) -> Any:
        return self.peer._prepare_feature(*self.features(images), None)[:3]

    def step(
        self,
        tables: None,
        memory: Any,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        # The peer's states have their rows in the second dimension, and ours in the first.
        if state is None:
            before = self.peer.init_hidden(len(words))
        else:
            before = [(x if parents is None else x[parents]).transpose(0, 1) for x in state]
        rows = [part[layout.image] for part in memory]
        logits, after = self.peer.get_logprobs_state(words, *rows, None, before, 0)
        return logits, tuple(x.transpose(0, 1) for x in after)


class PaddedBatch(NamedTuple):
    images: ImageBatch
    targets: Tensor  # [captions, longest], padded with zeros


class PeerObjective:
    """The peer's cross-entropy. Every image must have the same number of captions."""

    def __init__(
        self,
        checkout: Path,
        network: NetworkConfig,
        loader: Loader,
        images: Indices,
        config: TrainConfig,
    ) -> None:
        self.decoder = PeerDecoder(checkout, network, len(loader.vocabulary), loader.store.width)
        self.model, self.loss = cast(Captioner, self.decoder), peer_loss(checkout)
        self.loader, self.config = loader, config
        self.max_words = training_limit(loader.lengths(images))

    def begin_epoch(self, epoch: int) -> None:
        self.decoder.train().peer.ss_prob = self.config.sampling(epoch)

    def load(self, images: Indices, rng: np.random.Generator) -> PaddedBatch:
        captions = self.loader.targets(images, self.config.captions_per_image, self.max_words, rng)
        rows = [torch.tensor(words) for own in captions for words in own]
        return PaddedBatch(self.loader.images(images), nn.utils.rnn.pad_sequence(rows, True))

    def backward(self, batch: PaddedBatch) -> StepLoss:
        targets = batch.targets
        inputs = F.pad(targets.where(targets != END, 0), (1, -1))  # zero starts and pads
        # Unlike `mixed_precision`, plain autocast casts each weight once, which the peer's loop needs.
        with torch.autocast("cpu", torch.bfloat16, precision_on(self.decoder.device) == "bf16"):
            output = self.decoder.peer(*self.decoder.features(batch.images), inputs, None)
        loss = self.loss(output, targets, (targets > 0).float())
        loss.backward()
        return StepLoss(loss.detach(), int(targets.count_nonzero()))
