"""What the trained models attended to as they wrote the run's captions."""

import numpy as np
import torch

from captioning.data.chosen import read_prototypes
from captioning.data.corpus import Corpus
from captioning.data.features import RegionStore
from captioning.data.loader import Loader
from captioning.data.vocabulary import Vocabulary
from captioning.decoding.trace import Trace, trace
from captioning.layout import PARSES, REGIONS, SplitFiles
from captioning.models.checkpoint import read_model
from captioning.reporting.run import Run, SplitRun
from captioning.textfiles import read_json


def spaced(total: int, count: int) -> list[int]:
    places: list[int] = np.unique(np.linspace(0, total - 1, count).astype(int)).tolist()
    return places


class Tracer:
    def __init__(self, run: Run, split: SplitRun, system: str) -> None:
        files, (model, config) = SplitFiles(split.name), split.systems[system]
        path = files.system_prototypes(model, system, config.prototypes)
        corpus, vocabulary = (
            Corpus.read(PARSES / "words.parquet"),
            Vocabulary.read(files.vocabulary),
        )
        self.loader = Loader(RegionStore(REGIONS), corpus, vocabulary, read_prototypes(path))
        self.model = read_model(files.checkpoint(model, config.self_critical), torch.device("cpu"))
        self.images, self.results = (
            split.split.part(run.part),
            read_json(files.captions(model, system)),
        )

    def __call__(self, place: int) -> tuple[list[str], Trace]:
        """For the scored image at that place in the split."""
        words = self.results[place]["caption"].split()
        image = self.loader.images(self.images[place : place + 1])
        return words, trace(self.model, image, self.loader.vocabulary.encode(words))
