import math

import numpy as np
import pytest
import torch
from toy import make_corpus, make_loader, make_store

from captioning.base.files import digest
from captioning.batches.corpus import Ragged
from captioning.batches.packing import ImageBatch
from captioning.benchmark.split import Split
from captioning.retrieval.entities import EntitiesConfig, NoisyOr, noisy_or_loss, predict_entities
from captioning.retrieval.prototypes import Neighbours, PrototypesConfig, cover, select_prototypes
from captioning.retrieval.vse import Vse, VseConfig, embed_images, hinge_loss, train_vse
from captioning.store.artifacts import read_table

CPU = torch.device("cpu")


def test_equations_4_and_5():
    texts = [
        ["a dog runs", "a dog"],
        ["a white cat sits"],
        ["a black hat"],
        ["a cat", "a cat sits"],
        ["a bus"],
    ]
    corpus, flat = make_corpus(texts), [text for own in texts for text in own]

    def choose(neighbours, wanted, count):
        entities = Ragged.of([[corpus.lemmas.index(word) for word in wanted.split()]])
        return [
            flat[row] if row >= 0 else None
            for row in cover(corpus, np.array([neighbours]), entities, count)[0]
        ]

    # Shares 1/1 (a tie with 2/2), then 1/2 for black against 1/3 for sits, then 1/3.
    assert choose([0, 1, 2, 3, 4], "black cat sits", 3) == [
        "a cat",
        "a black hat",
        "a white cat sits",
    ]
    # With nothing left to cover, similarity decides; and no image serves twice.
    assert choose([4, 0, 3], "dog", 4) == ["a dog", "a bus", "a cat", None]
    assert choose([2, -1], "dog", 2) == ["a black hat", None]


def test_neighbours_leave_out_the_image_its_copies_and_other_parts():
    angles = torch.tensor([0, 0.01, 1.5, 0.4, 0.9, 0.3])
    vectors = torch.stack([angles.cos(), angles.sin()], 1)
    search = Neighbours(vectors, ["a", "b", "a", "c", "d", "e"], np.arange(5), limit=0.99)
    assert search(np.array([0]), 4).tolist() == [[3, 4, -1, -1]]


def test_prototypes_come_from_training_images_in_any_batch(monkeypatch):
    corpus = make_corpus([[f"a w{i % 7} v{i % 3}"] for i in range(40)])
    vectors = torch.nn.functional.normalize(torch.randn(40, 8))
    arguments = (
        corpus,
        vectors,
        list(map(str, range(40))),
        np.arange(20),
        np.arange(39),
        [["w1", "v2"]] * 40,
    )
    chosen = select_prototypes(*arguments, PrototypesConfig("vse", 3, 10))
    assert set(chosen[:39].ravel()) <= set(range(20))
    assert not (chosen == np.arange(40)[:, None]).any()
    monkeypatch.setattr("captioning.retrieval.prototypes.BATCH", 3)
    assert (select_prototypes(*arguments, PrototypesConfig("vse", 3, 10)) == chosen).all()


def test_noisy_or_by_hand():
    layer = NoisyOr(2, 1)
    layer.load_state_dict({"weight": torch.zeros(1, 2), "bias": torch.tensor([math.log(1 / 3)])})
    absent = layer.log_absent(ImageBatch(torch.randn(1, 3, 2), torch.tensor([[True, True, False]])))
    assert absent.exp().item() == pytest.approx(0.75**2)
    assert noisy_or_loss(absent, torch.tensor([[True]])).item() == pytest.approx(
        -math.log(1 - 0.75**2)
    )


def test_entities_come_from_the_image_and_never_from_its_own_or_test_captions(tmp_path):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(120, 2, 200))
    features[::2, :, :40] += 3
    features[1::2, :, 40:80] += 3
    noise = rng.integers(2, size=120)  # which only a model that had seen the image could tell

    def predict(held_out_word):
        texts = [
            [f"{'cat' if i % 2 == 0 else 'dog'} n{noise[i]} {held_out_word * (i >= 100)}"]
            for i in range(120)
        ]
        split = Split(np.arange(100), np.arange(100, 110), np.arange(110, 120), {})
        config = EntitiesConfig(min_images=2, top=2, epochs=30, batch_size=20, learning_rate=0.02)
        digests = [digest(i) for i in range(120)]
        predict_entities(
            make_store(tmp_path, features, 64),
            make_corpus(texts),
            split,
            digests,
            config,
            0,
            CPU,
            tmp_path,
        )
        return read_table(tmp_path / "entities.parquet", "entities")[0]["entities"].to_pylist()

    found = predict("")
    assert np.mean([("cat", "dog")[i % 2] in found[i] for i in range(120)]) > 0.9
    assert np.mean([f"n{noise[i]}" in found[i] for i in range(100)]) < 0.7
    assert predict("zebra") == found


def test_the_hinge_by_hand():
    similarity = torch.tensor([[0.5, 0.4, 0.45], [0.0, 0.9, 0.0], [0.0, 0.0, 0.6]])
    assert hinge_loss(similarity, 0.2, hardest=True).item() == pytest.approx((0.15 + 0.05) / 6)
    assert hinge_loss(similarity, 0.2, hardest=False).item() == pytest.approx(
        (0.1 + 0.15 + 0.05) / 6
    )


def test_the_vse_matches_images_to_their_captions(tmp_path):
    loader = make_loader(tmp_path, [[f"a w{i}" + " b" * (i % 3)] for i in range(8)])
    config = VseConfig(size=32, embedding=16, epochs=60, warm_up=30, learning_rate=0.01)
    train_vse(loader, np.arange(8), config, 0, CPU).write(tmp_path / "vse")
    model = Vse.read(tmp_path / "vse", CPU)
    similarity = (
        embed_images(model, loader) @ model.captions([loader.ids[i].tolist() for i in range(8)]).T
    )
    assert similarity.argmax(1).tolist() == list(range(8))
