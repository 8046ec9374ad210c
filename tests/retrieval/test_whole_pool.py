"""The retriever of `analogy_cover`, and its predictor of entities."""

import numpy as np
import torch
from toy import make_corpus, make_store

from captioning.base.files import digest
from captioning.retrieval.entity_shares import EntityShares
from captioning.retrieval.prototypes import Neighbours, PrototypesConfig
from captioning.retrieval.whole_pool import whole_pool_prototypes


def test_a_missing_entity_is_fetched_from_an_image_that_is_no_neighbour(monkeypatch):
    monkeypatch.setattr("captioning.retrieval.whole_pool.WANTED", 3)
    texts = ["a dog runs", "a dog", "a black hat", "a bus", "a black dog runs", "a black dog runs"]
    angles = torch.tensor([0.3, 0.25, 1.0, 0.28, 0.0, 0.9])
    vectors = torch.stack([angles.cos(), angles.sin()], 1)
    search = Neighbours(
        vectors, list("abcdef"), np.arange(5), limit=0.99
    )  # the last is a test image
    labels, shares = ["dog", "black", "runs", "bus"], torch.tensor([[0.9, 0.5, 0.4, 0.1]])
    config = PrototypesConfig("embed", count=5, whole_pool=True)
    corpus = make_corpus([[text] for text in texts])
    chosen = whole_pool_prototypes(corpus, search, np.array([4]), labels, lambda _: shares, config)
    # With nothing left to cover, similarity decides. The query is never its own prototype.
    assert chosen[4].tolist() == [0, 2, 1, 3, -1] and (np.delete(chosen, 4, 0) == -1).all()


def test_shares_compose_an_unseen_pair_and_come_from_no_caption_of_the_image(tmp_path):
    rng, count = np.random.default_rng(0), 160
    kinds = [("black", "cat"), ("white", "cat"), ("white", "dog")] * 50 + [("black", "dog")] * 10
    adds = {word: rng.normal(size=200) for word in ("black", "white", "cat", "dog")}
    features = [sum(map(adds.get, own)) + rng.normal(size=(2, 200)) for own in kinds]
    store, digests = make_store(tmp_path, features, 64), [digest(i) for i in range(count)]
    luck = rng.integers(2, size=count)  # which only a model that had seen the image could tell

    def fit(held_out_word):
        texts = [
            [f"{' '.join(own)} n{luck[i]} {held_out_word * (i >= 150)}"]
            for i, own in enumerate(kinds)
        ]
        return EntityShares.fit(store, make_corpus(texts), digests, np.arange(150))

    predictor = fit("")
    found = predictor(store, digests, np.arange(count))
    shares = dict(zip(predictor.labels, found.numpy().T, strict=True))
    assert (shares["black"] > shares["white"])[150:].all() and (shares["dog"] > shares["cat"])[
        150:
    ].all()
    assert np.mean((shares["n1"] > shares["n0"])[:150] == luck[:150]) < 0.65
    fit("zebra").write(tmp_path / "shares.safetensors")
    again = EntityShares.read(tmp_path / "shares.safetensors")
    assert torch.equal(again(store, digests, np.arange(count)), found)
