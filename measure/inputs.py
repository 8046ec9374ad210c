"""Made-up inputs of COCO's sizes."""

from collections.abc import Mapping

import numpy as np
import torch

from captioning.batches.corpus import Ragged
from captioning.batches.packing import ImageBatch, Layout, Prototypes, pack
from captioning.batches.vocabulary import SPECIAL
from captioning.models.base import NetworkConfig

NETWORK = NetworkConfig(embedding=1000, hidden=1000, attention=512, dropout=0.5)
WORDS = 9487 + 1  # the peer's vocabulary, plus its single id for start, end and padding
REGIONS, WIDTH = 36, 2048
IMAGES, CAPTIONS, MAX_WORDS = 10, 5, 16
COCO_IMAGES, COCO_TRAIN = 123_287, 113_287
PROTOTYPES = 3
ENTITY_SHARE = 0.54  # the share of a caption's words that are entities, as in Flickr8k
# The percentage of captions with each number of words, in COCO's val2014 and in Flickr8k's training
# list. The last number stands for any longer caption too.
COCO_LENGTHS = dict(enumerate([0.8, 16.4, 21.8, 21.5, 15.4, 9.9, 5.8, 3.3, 1.9, 3.4], 7))
FLICKR8K_LENGTHS = {
    **dict(enumerate([1.6, 2.9, 6.5, 8.5, 9.8, 11.1, 11.1, 10.4, 9.3, 7.7], 4)),
    **dict(enumerate([6.2, 4.4, 3.3, 2.2, 1.7, 1.2, 0.7, 0.5, 1.1], 14)),
}


def captions(
    count: int,
    rng: np.random.Generator,
    known: int = WORDS,
    percentages: Mapping[int, float] = COCO_LENGTHS,
) -> Ragged:
    """Random captions of these lengths, with word ids drawn by Zipf's law."""
    shares = np.array([*percentages.values()])
    lengths = rng.choice([*percentages], count, p=shares / shares.sum())
    weights = 1 / np.arange(1, known - len(SPECIAL) + 1)
    words = len(SPECIAL) + rng.choice(len(weights), lengths.sum(), p=weights / weights.sum())
    return Ragged(words, np.concatenate([[0], np.cumsum(lengths)]))


def as_lists(texts: Ragged) -> list[list[int]]:
    return [texts[row].tolist() for row in range(len(texts))]


def regions(count: int) -> torch.Tensor:
    return torch.randn(count, REGIONS, WIDTH).relu()


def prototypes(images: int, rng: np.random.Generator) -> Prototypes:
    """Random prototypes at full length. The real loader cuts each caption after its last entity."""
    count = images * PROTOTYPES
    packed, _ = pack(as_lists(captions(count, rng)), np.arange(count), count)
    entities = np.flatnonzero(rng.random(len(packed.targets)) < ENTITY_SHARE)
    layout = Layout.of(packed.tokens.image.numpy()[entities] // PROTOTYPES, images)
    return Prototypes(ImageBatch(regions(count)), packed, torch.from_numpy(entities), layout)
