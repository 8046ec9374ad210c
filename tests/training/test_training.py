from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider as TheirCider
from toy import VARIANTS, build, make_loader

from captioning.base.errors import CaptioningError
from captioning.base.precision import PRECISION
from captioning.batches.corpus import Ragged
from captioning.batches.vocabulary import END, SPECIAL, Vocabulary
from captioning.decoding.beam import BeamSearch
from captioning.decoding.decode import decode
from captioning.evaluation.cider import Cider, with_end
from captioning.models.base import NetworkConfig
from captioning.training.config import TrainConfig
from captioning.training.graphs import GraphedCrossEntropy
from captioning.training.objectives import CrossEntropy
from captioning.training.resume import Resume
from captioning.training.trainer import Validation, train

TEXTS = ["a black cat sleeps here", "a red bus waits", "a man rides a bus", "a cat eats fish"]
IMAGES = np.arange(len(TEXTS))


@pytest.fixture
def loader(tmp_path):
    return make_loader(
        tmp_path, [[text] for text in TEXTS], np.array([[1, 2], [2, -1], [3, 0], [0, 1]])
    )


def fit(loader, name="updown", validate=None, seed=0, dropout=0.0, keeper=None, **settings):
    torch.manual_seed(seed)
    config = TrainConfig(**{"learning_rate": 0.02, "decay": 1, **settings})
    model = build(name, NetworkConfig(16, 24, 8, dropout), len(loader.vocabulary))
    objective = (GraphedCrossEntropy if config.graphs is True else CrossEntropy)(
        model, loader, IMAGES, config
    )
    validate = validate or Validation(loader, IMAGES, config, IMAGES)
    done = train(objective, IMAGES, validate, config, seed, keeper=keeper)
    return model, done.best, done.history


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "prior"])
@pytest.mark.slow
def test_a_model_learns_a_small_set_by_heart(loader, name):
    model, best, _ = fit(loader, name, epochs=50)
    beams = decode(BeamSearch(model), loader, IMAGES, 1, 10, 1)
    assert [" ".join(loader.vocabulary.decode(beam[0].words)) for beam in beams] == TEXTS
    assert best["CIDEr"] == pytest.approx(10)


def test_the_rate_rises_at_the_start_and_falls_at_the_end(loader, monkeypatch):
    rates = []
    monkeypatch.setattr(
        "captioning.training.optimizer.Optimizer.step",
        lambda optimizer: rates.append(optimizer.parts["adam"].param_groups[0]["lr"]),
    )
    fit(loader, epochs=7, learning_rate=1, warm_up=2, cool_down=4)
    assert rates == [0.5, 1, 1, 1, 0.75, 0.5, 0.25]
    fit(loader, epochs=4, learning_rate=1, cool_down="all")
    assert rates[7:] == [1, 0.75, 0.5, 0.25]


def test_the_best_epoch_is_kept_not_the_last(loader):
    scores, seen = iter([0.1, 0.9, 0.5]), []

    def validate(model):
        seen.append(model.output.weight.clone())
        return next(scores)

    model, best, log = fit(loader, validate=validate, epochs=3)
    assert (best["epoch"], len(log)) == (2, 3)
    assert model.output.weight.equal(seen[1])
    assert not model.output.weight.equal(seen[2])


def test_a_seed_fixes_the_run(loader):
    settings = {
        "epochs": 3,
        "images_per_batch": 2,
        "dropout": 0.3,
        "sampling_step": 0.2,
        "sampling_every": 1,
    }
    first, again, other = (fit(loader, "analogy", seed=seed, **settings)[2] for seed in (1, 1, 2))
    assert first == again != other


def test_a_loss_that_is_not_finite_stops_training(loader):
    with pytest.raises(CaptioningError, match="not finite in epoch"):
        fit(loader, validate=lambda _: 0, epochs=5, learning_rate=1e37)


def test_the_default_schedules_are_updowns():
    config = TrainConfig()
    assert [config.rate(e) for e in (0, 2, 3, 6)] == pytest.approx([5e-4, 5e-4, 4e-4, 3.2e-4])
    assert [config.sampling(e) for e in (4, 5, 10, 40)] == pytest.approx([0, 0.05, 0.1, 0.25])


def test_the_loader_offers_only_known_entity_words_and_cuts_after_the_last(loader):
    loader = type(loader)(
        loader.store,
        loader.corpus,
        Vocabulary([*SPECIAL, "a", "bus", "red", "man"]),
        loader.prototypes,
    )
    prototypes = loader.images(np.array([0, 1])).prototypes
    words = loader.vocabulary.decode(prototypes.captions.targets[prototypes.entities])
    found = sorted(zip(prototypes.layout.image.tolist(), words, strict=True))
    assert found == [(0, "bus"), (0, "bus"), (0, "man"), (0, "red"), (1, "bus"), (1, "man")]
    assert len(prototypes.captions.targets) == 3 + 5 + 5


def test_the_loader_draws_among_many_captions_and_takes_all_of_few(tmp_path):
    loader = make_loader(tmp_path, [["a b", "a c", "a d"], ["e"]])
    packed = loader.captions(np.array([1, 0]), 2, 16, np.random.default_rng(0))
    assert sorted(packed.rows.image.tolist()) == [0, 1, 1]


sentences = st.lists(st.integers(0, 5), max_size=9)


@given(
    st.lists(
        st.tuples(sentences, st.lists(sentences.filter(len), min_size=1, max_size=4)), min_size=1
    )
)
def test_cider_is_pycocoevalcaps(images):
    def text(words):
        return " ".join(map(str, words))

    _, expected = TheirCider().compute_score(
        {i: [text(words) for words in references] for i, (_, references) in enumerate(images)},
        {i: [text(candidate)] for i, (candidate, _) in enumerate(images)},
    )
    cider = Cider(
        Ragged.of(r for _, own in images for r in own), np.array([len(own) for _, own in images])
    )
    order = np.array([*reversed(range(len(images))), 0])
    assert cider(Ragged.of(images[i][0] for i in order), order) == pytest.approx(
        expected[order], abs=1e-9
    )


def test_with_the_end_token_an_unfinished_caption_earns_less():
    vocabulary = Vocabulary([*SPECIAL, *"a dog with ball stick cat sleeps bus waits".split()])

    def encode(*texts):
        return Ragged.of(vocabulary.encode(text.split()) for text in texts)

    references = encode(
        "a dog with a ball", "a dog with a stick", "a dog", "a cat sleeps", "a bus waits"
    )
    candidates, counts = encode("a dog with a", "a dog with a ball"), np.array([3, 1, 1])
    bare = Cider(references, counts)(candidates, np.zeros(2, int))
    ended = Cider(with_end(references, END), counts)(with_end(candidates, END), np.zeros(2, int))
    assert ended[0] < ended[1]
    assert ended[0] / ended[1] < bare[0] / bare[1]


class Killed(Exception):
    pass


@pytest.mark.parametrize(
    ("name", "precision", "graphs"),
    [
        *((name, None, False) for name in ("analogy", "butr", "modules")),
        ("analogy", "bf16", False),
        ("analogy", None, True),
    ],
)
def test_a_run_killed_after_any_save_ends_as_an_undisturbed_one(
    loader, tmp_path, monkeypatch, request, name, precision, graphs
):
    request.addfinalizer(partial(PRECISION.reset, PRECISION.set(precision)))
    monkeypatch.setattr("captioning.training.trainer.CHECK_EVERY", 3)
    settings = {"epochs": 6, "images_per_batch": 1, "dropout": 0.3, "sampling_step": 0.2}
    settings |= {"sampling_every": 1, "warm_up": 5, "graphs": graphs}
    settings["optimizer"] = "adam" if graphs else "muon"  # which has Adam's state too
    whole, _, history = fit(loader, name, **settings)

    class Dying(Resume):
        def save(self, *state, last):
            super().save(*state, last=last)
            if not last:
                raise Killed

    for _ in range(12):  # two saves an epoch
        with pytest.raises(Killed):
            fit(loader, name, keeper=Dying(tmp_path / "state", "key", 0), **settings)
    model, _, again = fit(loader, name, keeper=Dying(tmp_path / "state", "key", 0), **settings)
    assert again == history
    torch.testing.assert_close(model.state_dict(), whole.state_dict(), atol=0, rtol=0)
    with pytest.raises(Killed):  # under another key, nothing is resumed
        fit(loader, name, keeper=Dying(tmp_path / "state", "other", 0), **settings)
