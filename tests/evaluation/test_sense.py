"""Pair precision and unattested pairs."""

import pytest

import captioning
from captioning.language import cache

TRUTHS = {
    1: ["A black puppy runs.", "A dog is running on grass."],
    2: ["A big dog sleeps.", "A dog on a purple sofa."],
    3: ["A white dog.", "A green field."],
}


@pytest.fixture(autouse=True)
def loaded_once(monkeypatch, parser):
    monkeypatch.setattr(cache, "Parser", lambda _: parser)


def score(*said):
    references = [{"image_id": i, "caption": text} for i in TRUTHS for text in TRUTHS[i]]
    results = [{"image_id": i, "caption": text} for i, text in enumerate(said, 1)]
    return captioning.score(results, references, pairs="black_dog", metrics="recall")


@pytest.mark.parametrize(
    ("said", "precision", "unattested"),
    [
        (("A black dog is running.", "A large dog."), 1, 0),  # up to synonyms
        (("A green purple black dog.", "A large dog."), 2 / 4, 1 / 2),
        (("A white dog runs.", "A dog."), 1 / 2, 0),  # said of an image that is not scored
        (("A dog.", "A purple dog."), 0, 1 / 2),  # both words in a reference are not the pair
    ],
)
def test_by_hand(said, precision, unattested):
    found = score(*said)
    assert (found["pair_precision"], found["unattested_pairs"]) == (precision, unattested)


def test_captions_without_a_pair_have_no_precision():
    found = score("A dog.", "A sofa.")
    assert "pair_precision" not in found and found["unattested_pairs"] == 0


def test_a_person_is_no_witness_for_their_own_pair():
    people = score("A dog.", "A dog.")["people"]
    assert people["pair_precision"] == pytest.approx(2 / 6)  # the two who say that the dog runs
    assert people["unattested_pairs"] == pytest.approx(3 / 4)
