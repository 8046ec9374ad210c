"""The likelihood of texts under one of our own models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from torch.nn import functional as F

from captioning.batches.loader import Loader
from captioning.batches.packing import pack, to_device
from captioning.batches.vocabulary import END, UNKNOWN, Tokenizer
from captioning.language.tokens import words
from captioning.models.base import Captioner

BATCH = 128  # texts


def can_write(tokenizer: Tokenizer, word: str) -> bool:
    return UNKNOWN not in tokenizer.encode([word])


@dataclass(frozen=True)
class ModelLikelihood:
    """A `Likelihood`. It runs in fp32, since the margins that it is compared by can be small."""

    model: Captioner
    tokenizer: Tokenizer
    loader: Loader
    rows: Mapping[str, int]  # each image's row in the loader

    def knows(self, word: str) -> bool:
        return can_write(self.tokenizer, word)

    def __call__(self, cases: Sequence[tuple[str, str]]) -> list[float]:
        return [each for batch in batched(cases, BATCH) for each in self._batch(batch)]

    @torch.inference_mode()
    def _batch(self, cases: Sequence[tuple[str, str]]) -> list[float]:
        model = self.model.eval()
        rows, owners = np.unique([self.rows[image] for image, _ in cases], return_inverse=True)
        targets = [self.tokenizer.encode(words(text)) or [END] for _, text in cases]
        captions, source = pack(targets, owners, len(rows))
        images = to_device(self.loader.images(rows), model.device)
        captions = model.with_word_bias(images, to_device(captions, model.device))
        logits = captions.biased(model.predict(model.encode(images), captions))
        losses = F.cross_entropy(logits, captions.targets, reduction="none").cpu().numpy()
        case_of = np.repeat(np.arange(len(cases)), list(map(len, targets)))[source]
        return (-np.bincount(case_of, losses)).tolist()
