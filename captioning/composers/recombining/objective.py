"""The training loss: cross-entropy on captions with swapped words.

Each content word's logit gets a bias from the share of the image's captions that contain the word.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from captioning.base.devices import send
from captioning.batches.loader import Indices, Loader, chunks, region_batch
from captioning.batches.packing import as_target, pack, to_device
from captioning.composers.recombining.content_words import Caption, ContentWords
from captioning.composers.recombining.predictor_fitting import fit_predictor
from captioning.composers.recombining.swaps import Swaps, coloured_nouns
from captioning.language.stored_parses import Trees
from captioning.models.base import Captioner
from captioning.models.word_predictor import summary
from captioning.training.config import TrainConfig
from captioning.training.objectives import Captioned, CrossEntropy

FITTED_ON = 20_000  # the most images that the word predictor is fitted on, to limit memory


class RecombinedCrossEntropy(CrossEntropy):
    """Also fits the model's word predictor, which estimates the word shares during decoding."""

    def __init__(
        self, model: Captioner, loader: Loader, images: Indices, config: TrainConfig, parses: Path
    ) -> None:
        super().__init__(model, loader, images, config)
        assert config.compose
        self.rate, images = config.compose.swaps, np.unique(images)
        trees = Trees(parses)
        tags = trees.tags(loader.corpus.captions_of(images).values)
        self.coloured = coloured_nouns(trees, loader.corpus, images)
        self.content = ContentWords.of(tags, config.compose)
        images = np.random.default_rng(0).permutation(images)[:FITTED_ON]
        captions = self._captions(images)
        known = set(loader.vocabulary.words)
        self.swaps = Swaps(
            {word: tag for word, tag in tags.items() if word in known},
            (caption for own in captions for caption in own),
            (pair for image in images for pair in self.coloured[image]),
        )
        features = torch.cat([summary(region_batch(loader.store, p)) for p in chunks(images, 256)])
        self.predictor = fit_predictor(
            features, self._shares(captions), self.content, loader.tokenizer
        ).to(model.device)
        model.word_predictor = self.predictor

    def _captions(self, images: Indices) -> list[list[Caption]]:
        return [list(self.loader.written.spelled(self.loader.rows[image])) for image in images]

    def _shares(self, captions: list[list[Caption]]) -> torch.Tensor:
        return torch.from_numpy(np.stack(list(map(self.content.shares, captions))))

    def begin_epoch(self, epoch: int) -> None:
        super().begin_epoch(epoch)
        self.sampling = 0  # scheduled sampling would draw words without the bias

    def load(self, images: Indices, rng: np.random.Generator) -> Captioned:
        config, device, encode = self.config, self.model.device, self.loader.tokenizer.encode
        captions = [
            self.swaps(own, self.coloured[image], rng) if rng.random() < self.rate else own
            for image, own in zip(images, self._captions(images), strict=True)
        ]
        owners, targets = [], []
        for place, own in enumerate(captions):
            for row in rng.permutation(len(own))[: config.captions_per_image]:
                owners.append(place)
                targets.append(as_target(encode(own[row]), self.max_words))
        packed = to_device(pack(targets, owners, len(images)).captions, device)
        bias = self.predictor.packed_bias(send(self._shares(captions), device), packed)
        return Captioned(to_device(self.loader.images(images), device), replace(packed, bias=bias))
