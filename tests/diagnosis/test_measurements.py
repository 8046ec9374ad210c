"""Minimal pairs, the likelihood test and the probe."""

import json

import numpy as np
import pytest
import torch
from toy import VARIANTS, make_loader, make_model, make_store

from captioning.base.errors import CaptioningError
from captioning.batches.packing import Layout
from captioning.batches.vocabulary import START
from captioning.benchmark.concepts import Concepts
from captioning.datasets.rows import AS_USUAL
from captioning.diagnosis.contrast import contrast
from captioning.diagnosis.likelihood import ModelLikelihood
from captioning.diagnosis.minimal_pairs import (
    MinimalPair,
    build_minimal_pairs,
    swapped,
    with_shuffled_pictures,
)
from captioning.diagnosis.probe import probe_scores
from captioning.diagnosis.sources import read_minimal_pairs
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("A black dog runs.", "dog black brown", ("A black dog", "A brown dog")),
        ("An old man sits.", "man old young", ("An old man", "A young man")),
        ("Red cars pass", "cars red orange", ("Red cars", "Orange cars")),
        (
            "a red hat, a red car",
            "car red orange",
            ("a red hat, a red car", "a red hat, an orange car"),
        ),
        (
            "It rains. A man is riding a horse",
            "man riding sitting",
            ("A man is riding", "A man is sitting"),
        ),
        ("a blackbird and a dog", "dog black brown", None),
    ],
)
def test_only_the_modifier_changes_and_the_caption_ends_with_the_pair(text, words, expected):
    assert swapped(text, *words.split()) == expected


def test_the_wording_is_another_images_and_the_rival_is_in_none_of_its_own_references():
    references = {
        "1": ["A small black dog runs.", "A dog is outside."],
        "2": ["A black dog chases a cat.", "The cat is brown."],
        "3": ["A brown dog is sitting."],
        "4": ["A brown dog.", "A small dog.", "A small dog sleeps."],
        "5": ["A small white dog."],
    }
    given = references, ["1", "2"], ["3", "4", "5"], CachedParser(ParseConfig())
    built = build_minimal_pairs(Concepts().pair("black_dog"), *given, others=4)
    assert {p.image: p.negative for p in built} == {"1": "A brown dog", "2": "A small white dog"}
    assert sorted(image for pair in built for image in pair.others) == ["3", "4", "5"]
    (verb,) = build_minimal_pairs(Concepts().pair("dog_run"), references, ["1"], *given[2:], 1)
    assert verb.caption == "A small black dog runs" and verb.negative.endswith(("chases", "sleeps"))


class Judge:
    """Likes "brown" by `prior`, and the picture's own colour by `sight`."""

    def __init__(self, prior, sight):
        self.prior, self.sight = prior, sight

    def knows(self, word):
        return word != "mauve"

    def __call__(self, cases):
        return [self.prior * ("brown" in t) + self.sight * (i[:5] in t) for i, t in cases]


@pytest.mark.parametrize(
    ("prior", "sight", "expected"),
    [
        (0, 1, [1, 0, 1, 1]),
        (5, 1, [0, 0, 1, 0]),
        (-5, 0, [1, 1, 0.5, 0]),
        (0, 0, [0.5, 0.5, 0.5, 0]),
    ],
)
def test_the_picture_preference_sees_through_a_language_prior(prior, sight, expected):
    pairs = [
        MinimalPair(f"black{n}", "a black dog", "a brown dog", [f"brown{n}"]) for n in range(9)
    ]
    pairs.append(MinimalPair("black", "a mauve black dog", "a mauve mauve dog", ["brown"]))
    scores = contrast(pairs, Judge(prior, sight))
    names = "accuracy", "accuracy_shuffled", "picture_preference", "accuracy_gain"
    assert [scores.headline[name] for name in names] == expected
    assert scores.details == {"minimal_pairs": 9, "left_out": 1}


def test_shuffling_never_leaves_a_picture_in_place():
    pairs = with_shuffled_pictures([MinimalPair(image, "a", "b") for image in "aaabc"])
    assert all(pair.others[0] != pair.image for pair in pairs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_likelihood_is_the_sum_of_the_decoders_steps(tmp_path, variant):
    captions = [["a b c"], ["d e f"], ["g h a"]]
    loader = make_loader(tmp_path, captions, np.array([[1, 2], [0, 2], [0, 1]]))
    model = make_model(variant, dropout=0.5).eval()
    cases = [("z", "a b c"), ("x", "d"), ("z", "h g")]
    found = ModelLikelihood(model, loader.vocabulary, loader, {"x": 0, "z": 2})(cases)
    for (image, text), total in zip(cases, found, strict=True):
        memory = model.encode(loader.images(np.array([2 * (image == "z")])))
        state, last, expected = None, START, 0
        for word in loader.vocabulary.encode(text.split()):
            given = model.tables(), memory, Layout.of([0], 1), torch.tensor([last])
            logits, state = model.step(*given, state, None)
            expected, last = expected + logits.log_softmax(1)[0, word].item(), word
        assert total == pytest.approx(expected, abs=1e-3)


def test_the_probe_finds_a_word_that_one_region_shows_and_not_one_that_none_does(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.random((600, 2)) < 0.3
    features = [rng.normal(size=(2 + n % 3, 12)) for n in range(600)]
    for own, shown in zip(features, labels[:, 0], strict=True):
        own[-1, 0] += 6 * shown
    training, tested = np.arange(300), np.arange(300, 600)
    store = make_store(tmp_path, features, shard=600)
    scores = probe_scores(store, training, labels[:300] * 1.0, tested, torch.device("cpu"))
    seen, unseen = (np.corrcoef(scores[:, n], labels[300:, n])[0, 1] for n in (0, 1))
    assert seen > 0.7 and abs(unseen) < 0.15


RECORDS = [
    {
        "filename": f"{n}.jpg",
        "caption": f"A cat on {n} beds.",
        "negative_caption": f"{n} beds on a cat.",
    }
    for n in (2, 3)
]


def read(folder, name, text):
    for record in RECORDS:
        (folder / record["filename"]).touch()
    (folder / name).write_text(text)
    return read_minimal_pairs(folder / name, None, AS_USUAL, None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sugar.json", json.dumps(dict(enumerate(RECORDS)))),
        ("list.json", json.dumps(RECORDS)),
        ("lines.jsonl", "\n".join(map(json.dumps, RECORDS))),
        (
            "table.csv",
            "\ufeffFilename;Caption;Negative_Caption\r\n"
            + "\r\n".join(";".join(r.values()) for r in RECORDS),
        ),
    ],
)
def test_sugarcrepes_records_are_read_in_any_format(tmp_path, name, text):
    pairs, pictures = read(tmp_path, name, text)
    assert pairs[0] == MinimalPair("2.jpg", "A cat on 2 beds.", "2 beds on a cat.", ["3.jpg"])
    assert pictures == {name: tmp_path / name for name in ("2.jpg", "3.jpg")}


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"filename": "2.jpg", "caption": "A cat."}], "give --pairs"),
        ([RECORDS[0], RECORDS[1] | {"negative_caption": ""}], "entry 2: expected one caption"),
        ([RECORDS[0], RECORDS[1] | {"caption": "3 beds on a cat."}], "entry 2: the two captions"),
        ([RECORDS[0], RECORDS[1] | {"filename": "9.jpg"}], "no picture for 1 of the images: 9.jpg"),
        (RECORDS[:1], "two pictures at least"),
    ],
)
def test_a_faulty_file_of_minimal_pairs_is_named(tmp_path, records, message):
    with pytest.raises(CaptioningError, match=message):
        read(tmp_path, "set.json", json.dumps(records))
