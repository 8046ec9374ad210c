"""Correct captions of another length than the references' are not taken for wrong ones."""

from itertools import product

import pytest

import captioning
from captioning.evaluation.api import score_sources
from captioning.evaluation.lengths import length_details
from captioning.reporting.console import show_comparison, show_scores

SCENES = list(product(("black", "white"), ("dog", "car"), ("park", "street", "field")))
SHORT = {n: ["there is a {} {} in the {} this morning".format(*s)] for n, s in enumerate(SCENES)}
LONG = {n: [texts[0] + ". It is there on its own as well" * 9] for n, texts in SHORT.items()}


@pytest.fixture(scope="module")
def scored():
    both = {"short": SHORT, "long": LONG}
    return score_sources(both, SHORT, pairs="black_dog", metrics="cider,recall")


def test_long_captions_lead_with_the_cause_and_with_scores_that_hold(scored):
    short, long = scored
    assert long.headline["CIDEr"] < 0.001 and long.headline["net_recall@1"] == 1
    for shown in (show_scores(long), show_comparison(short, long, long - short)):
        lines = shown.split("\n")
        assert "because of length" in lines[0] and "82 words and the references 10" in lines[0]
        assert [line.split()[1] for line in lines[4:6]] == ["net_recall@1", "pair_precision"]
    assert "B's captions" in lines[0] and "A's captions" not in lines[0]
    assert "no verdict" in next(line for line in lines if line.startswith("| CIDEr "))
    assert "because of length" not in show_scores(short)


def test_short_captions_against_long_references_and_without_pairs():
    (found,) = score_sources({"short": SHORT}, LONG, metrics="cider")
    shown = show_scores(found)
    assert "average 10 words and the references 82" in shown and "--pairs" in shown
    assert "because of length" in found.to_dict()["caveats"][0]


def test_wrong_captions_of_the_right_length_get_no_excuse():
    found = captioning.score(dict.fromkeys(SHORT, "pigs " * 10), SHORT, metrics="cider")
    assert found["CIDEr"] == 0 and "caveats" not in found
    assert (found["mean_length"], found["reference_length"], found["length_penalty"]) == (10, 10, 1)


def test_equal_mean_lengths_can_hide_a_penalty():
    found = length_details(["word " * 50] * 2, [["word " * 20], ["word " * 80]])
    assert found["mean_length"] == found["reference_length"] and found["length_penalty"] < 0.001
