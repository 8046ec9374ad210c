"""A short run of each method reaches its expected validation CIDEr.

As in detectron2's quick schedules. The regions are made up from each scene's contents. To print the
scores over several seeds, which `EXPECTED` is set from:

    PYTHONPATH=.:tests/support python tests/recipes/test_scores.py
"""

import copy
import random
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from toy import make_corpus, make_store

from captioning.batches.loader import Loader
from captioning.batches.vocabulary import SPECIAL, Vocabulary
from captioning.datasets import scenes
from captioning.datasets.scenes import drawing
from captioning.models.base import NetworkConfig
from captioning.models.registry import architecture
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.objectives import CrossEntropy, SelfCritical
from captioning.training.trainer import Validation, train

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("scores")]

# The mean over four seeds, and at least 3.5 standard deviations: other rounding is like another seed.
EXPECTED = {
    "updown": (2.38, 0.3),
    "self_critical": (2.64, 0.3),
    "analogy": (2.27, 0.55),
    "butr": (2.52, 0.3),
    "modules": (1.64, 0.7),
}
BLIND = 0.44  # UpDown's best of four seeds, on regions that are all zero

TRAIN, VAL = np.arange(400), np.arange(400, 550)
NETWORK = NetworkConfig(embedding=32, hidden=48, attention=24, dropout=0, normalize=True)
SCHEDULE = TrainConfig(
    epochs=6,
    images_per_batch=16,
    captions_per_image=3,
    learning_rate=0.02,
    decay=0.4,
    decay_every=4,
)
FURTHER = SelfCriticalConfig(epochs=2, learning_rate=0.002)
FACTS = [*drawing.KINDS, *drawing.COLOURS, *drawing.SIZES, *drawing.ACTIONS, *drawing.GROUNDS]
FACTS += [1, 2, 3, *scenes.SIDES[0], *scenes.SIDES[1]]
LISTS = {
    "object": [*drawing.KINDS, *drawing.GROUNDS],
    "colour": list(drawing.COLOURS),
    "count": ["two", "three"],
    "size": ["big", "large", "small", "little"],
}


def regions_of(scene):
    """One for each group, which says all about it."""
    sides = zip(scene.groups, scenes.SIDES[scene.stacked], strict=True)
    true = [{*vars(group).values(), side, scene.ground} for group, side in sides]
    return np.array([[fact in own for fact in FACTS] for own in true], float)


class Runs:
    def __init__(self, folder, blind=False):
        rng = random.Random(0)
        drawn = [scenes.random_scene(rng) for _ in range(len(TRAIN) + len(VAL))]
        corpus = make_corpus([[t[:-1].lower() for t in scenes.describe(s, rng)] for s in drawn])
        features = np.stack([regions_of(scene) for scene in drawn]) * (not blind)
        # The prototypes are a caption each of the two most alike training images.
        alike = features.sum(1) @ features[TRAIN].sum(1).T
        alike[TRAIN, TRAIN] = -1
        prototypes = np.argsort(-alike, kind="stable")[:, :2] * 5 + [4, 1]
        store, words = make_store(folder, features, 1000), Vocabulary([*SPECIAL, *corpus.spellings])
        self.loaders = Loader(store, corpus, words), Loader(store, corpus, words, prototypes)
        self.cross_entropy, self.score = cache(self._cross_entropy), cache(self._score)

    def fit(self, objective, config, seed):
        validate = Validation(objective.loader, VAL, config, TRAIN)
        train(objective, TRAIN, None, config, seed)
        return validate(objective.model)

    def _cross_entropy(self, name, seed):
        torch.manual_seed(seed)
        kind = architecture(name)
        loader = self.loaders[kind.needs_prototypes]
        lists = [{key: loader.vocabulary.encode(words) for key, words in LISTS.items()}]
        sizes = NETWORK, len(loader.vocabulary), loader.store.width
        model = kind(*sizes, kind.Options(), *lists * kind.needs_word_lists)
        return model, self.fit(CrossEntropy(model, loader, TRAIN, SCHEDULE), SCHEDULE, seed)

    def _score(self, name, seed=0):
        if name != "self_critical":
            return self.cross_entropy(name, seed)[1]
        model = copy.deepcopy(self.cross_entropy("updown", seed)[0])
        objective = SelfCritical(model, self.loaders[0], TRAIN, FURTHER, SCHEDULE)
        return self.fit(objective, FURTHER.schedule(SCHEDULE), seed)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return Runs(tmp_path_factory.mktemp("scenes"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_short_run_reaches_its_score(runs, name):
    expected, tolerance = EXPECTED[name]
    assert expected - tolerance > 2 * BLIND
    assert runs.score(name) == pytest.approx(expected, abs=tolerance)


def test_self_critical_training_improves_on_its_start(runs):
    assert runs.score("self_critical") > runs.score("updown")  # by 0.15 to 0.34 over the seeds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        seeing, blind = Runs(Path(first)), Runs(Path(second), blind=True)
        for seed in range(4):
            print(seed, {name: round(seeing.score(name, seed), 2) for name in EXPECTED}, flush=True)
            print(seed, "blind", round(blind.score("updown", seed), 2), flush=True)
