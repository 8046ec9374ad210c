"""The verdict, from made-up measurements and from `score`."""

import json

import numpy as np
import pytest

import captioning
from captioning.cli import main
from captioning.evaluation.causes import (
    BEST,
    MODIFIER,
    NOUN,
    PREFERENCE,
    PROBE,
    SAMPLES,
    find_cause,
)
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.measures import auc, net_share, share

SOUND = {BEST: 0.4, NOUN: 0.6, MODIFIER: 0.4, PROBE: 0.9, PREFERENCE: 0.9, SAMPLES: 0.35}
SILENT = SOUND | {BEST: 0, SAMPLES: 0}


def estimates(values, images=400):
    group = np.arange(2 * images)[:, None] // images

    def measure(name, value):
        hit = np.arange(2 * images)[:, None] < value * images
        if name in (PROBE, PREFERENCE):
            return share(hit, group == 0)
        return net_share(hit, group == 0, group == 1, group == 1)

    known = {name: measure(name, value) for name, value in values.items() if value is not None}
    return Bootstrap(2 * images).each(known)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (SOUND, ("none", None)),
        (SOUND | {BEST: 0, MODIFIER: 0}, ("search", None)),
        (SILENT, ("refusal", None)),
        (SILENT | {PREFERENCE: 0.5}, ("grounding", None)),
        (SILENT | {PREFERENCE: 0.5, PROBE: 0.5, MODIFIER: 0}, ("features", None)),
        (SILENT | {PROBE: 0.5}, ("refusal", None)),  # the model finds what a linear probe cannot
        (SILENT | {NOUN: 0}, ("word", NOUN)),
        (SILENT | {MODIFIER: 0, PROBE: None, PREFERENCE: None}, ("word", MODIFIER)),
        ({BEST: 0, NOUN: 0.6, MODIFIER: 0.4}, ("combination", None)),
    ],
)
def test_each_cause_is_named_with_many_images_and_none_with_few(values, expected):
    people = estimates(SOUND)
    assert find_cause(estimates(values), people) == expected
    assert find_cause(estimates(values, images=2), people) == ("too_few_images", None)


def test_a_word_that_is_never_said_is_the_cause_though_few_other_nouns_have_it():
    found = estimates(SILENT) | estimates({MODIFIER: 0}, images=5)
    assert find_cause(found, estimates(SOUND)) == ("refusal", None)
    assert find_cause(found, estimates(SOUND), [MODIFIER]) == ("word", MODIFIER)


def test_enough_recall_is_a_third_of_what_people_reach():
    found = estimates(SILENT | {BEST: 0.15})
    assert find_cause(found, estimates({BEST: 0.2}))[0] == "none"
    assert find_cause(found, estimates({BEST: 0.6}))[0] == "refusal"


def test_auc_counts_the_pairs_in_order_and_half_of_the_ties():
    scores, positive = np.array([3.0, 2, 1, 1, 0, 9]), np.array([1, 0, 1, 0, 0, 0], bool)
    negative = ~positive & (scores < 9)
    assert Bootstrap(6)(auc(scores, positive, negative)).value == pytest.approx(4.5 / 6)


THINGS = [f"{colour} {noun}" for colour in ("black", "brown") for noun in ("dog", "cat")] * 60
REFERENCES = {str(n): [f"A {thing}.", f"The {thing}."] for n, thing in enumerate(THINGS)}


@pytest.mark.parametrize(
    ("old", "new", "cause", "word"),
    [
        ("", "", "none", None),
        ("black dog", "brown dog", "combination", None),
        ("black ", "", "word", "black"),
        ("dog", "animal", "word", "dog"),
        ("brown", "black", "word", "black"),  # it has the word, and says it of everything
    ],
)
def test_score_finds_what_results_alone_can_show(old, new, cause, word):
    results = {str(n): f"a {thing}".replace(old, new) for n, thing in enumerate(THINGS)}
    scores = captioning.score(
        results, REFERENCES, pairs="black_dog", metrics="recall", trust_ids=True
    )
    why = scores["why"]["black_dog"]
    assert (why["cause"], why.get("word"), why["images"]) == (cause, word, 60)
    assert why["measurements"].keys() == {BEST, NOUN, MODIFIER}
    assert why["people"][BEST]["value"] == pytest.approx(1)


def test_the_command_prints_the_verdict(tmp_path, capsys):
    (tmp_path / "truth.json").write_text(json.dumps(REFERENCES))
    (tmp_path / "said.json").write_text(json.dumps({str(n): t[6:] for n, t in enumerate(THINGS)}))
    files = [str(tmp_path / "said.json"), "--references", str(tmp_path / "truth.json")]
    main(["score", *files, "--pairs", "black_dog", "--metrics", "recall", "--trust-ids"])
    assert 'It seldom says "black" on the right pictures' in capsys.readouterr().out
