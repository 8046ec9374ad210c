"""Writes `beams.txt`: a small UpDown's beams of 100, for Flickr8k's first validation pictures.

python -m measure.make_beams FLICKR8K

The model is trained for a few minutes, on the CLIP embeddings of 1,000 training pictures.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from captioning.base.devices import tune_process
from captioning.base.files import file_digest
from captioning.batches.packing import ImageBatch, as_target, pack
from captioning.batches.vocabulary import Vocabulary, VocabularyConfig
from captioning.decoding.beam import BeamSearch
from captioning.language.tokens import words
from captioning.models.base import NetworkConfig, NoOptions
from captioning.models.updown import UpDown
from captioning.training.config import TrainConfig
from captioning.training.optimizer import Optimizer
from captioning.training.trainer import train_step
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.embeddings import image_vectors
from measure.rerank import BEAMS

TRAINED_ON, DECODED, EPOCHS, BATCH = 1000, 5, 15, 20


def main(folder: Path) -> None:
    tune_process()
    torch.manual_seed(0)
    train = (folder / "Flickr_8k.trainImages.txt").read_text().split()[:TRAINED_ON]
    shown = (folder / "Flickr_8k.devImages.txt").read_text().split()[:DECODED]
    captions = defaultdict(list)
    for line in (folder / "Flickr8k.token.txt").read_text().splitlines():
        name, text = line.split("\t")
        captions[name.split("#")[0]].append(words(text))
    paths = [folder / "images" / name for name in (*train, *shown)]
    vectors = image_vectors(EmbedConfig("open_clip"), paths, list(map(file_digest, paths)), "cpu")
    vocabulary = Vocabulary.build((c for i in train for c in captions[i]), VocabularyConfig(3))
    network, config = NetworkConfig(256, 256, 128, 0.35, True), TrainConfig(learning_rate=2e-3)
    model = UpDown(network, len(vocabulary), vectors.shape[1], NoOptions()).train()
    optimizer, rng = Optimizer(model, config), np.random.default_rng(0)
    for _ in range(EPOCHS):
        for images in rng.permutation(len(train)).reshape(-1, BATCH):
            said = [
                (row, caption) for row, i in enumerate(images) for caption in captions[train[i]]
            ]
            targets = [as_target(vocabulary.encode(caption), 16) for _, caption in said]
            packed = pack(targets, [row for row, _ in said], BATCH)[0]
            train_step(model, optimizer, ImageBatch(vectors[images, None]), packed)
    beams = BeamSearch(model)(ImageBatch(vectors[len(train) :, None]), 100, 20)
    lines = ("".join(f"{' '.join(vocabulary.decode(h.words))}\n" for h in beam) for beam in beams)
    BEAMS.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
