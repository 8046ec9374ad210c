"""Recompute the attention of the trained models on the captions that they wrote."""

import numpy as np
import torch

from captioning.base.textfiles import read_json
from captioning.batches.sentences import split_words
from captioning.decoding.trace import Trace, trace
from captioning.experiment.loading import open_loader
from captioning.models.checkpoint import read_model
from captioning.models.registry import SELF_CONTAINED
from captioning.reporting.run import Run, SplitRun
from captioning.store.layout import SplitFiles


def spaced(total: int, count: int) -> list[int]:
    places: list[int] = np.unique(np.linspace(0, total - 1, count).astype(int)).tolist()
    return places


def can_trace(run: Run, split: SplitRun, system: str) -> bool:
    """Whether the system uses a library model. A plug-in does not expose its attention."""
    found = split.systems.get(system)
    return found is not None and run.matrix.models[found[0]].architecture in SELF_CONTAINED


class Tracer:
    def __init__(self, run: Run, split: SplitRun, system: str) -> None:
        self.system, self.split = system, split.name
        files, (model, config) = SplitFiles(split.name), split.systems[system]
        row = run.plan.rows(split.name)[system]
        self.loader = open_loader(files, row.prototypes(row.first))
        checkpoint = files.checkpoint(model, config.self_critical)
        self.model = read_model(checkpoint, torch.device("cpu"), trust_code=True)
        self.images, self.results = (
            split.split.part(run.part),
            read_json(files.captions(model, system)),
        )

    def __call__(self, place: int) -> tuple[list[str], Trace]:
        """The caption's words and their attention, for the scored image at index `place`."""
        words = split_words(self.results[place]["caption"])
        image = self.loader.images(self.images[place : place + 1])
        return words, trace(self.model, image, self.loader.vocabulary.encode(words))
