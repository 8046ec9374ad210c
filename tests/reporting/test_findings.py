"""What the first page says, from figures that are made up to have a known answer."""

import re
from dataclasses import replace

import numpy as np
import pytest
from runs import made_run, made_scores

from captioning.evaluation.estimates import Bootstrap, Estimate
from captioning.evaluation.measures import share
from captioning.reporting.claims import Claim
from captioning.reporting.contest import Contest, reranked_baseline
from captioning.reporting.front import chosen, main_table
from captioning.reporting.metrics import metrics
from captioning.reporting.results import gaps
from captioning.reporting.rows import readable
from captioning.reporting.samples import sample_note, sample_table
from captioning.reporting.summary import sentences, too_few
from captioning.reporting.verdicts import judged

BASE = {"updown": (0.04, 0, 0.5), "blind": (0, 0, 0.1), "people": (0.32, 0.02, 0.9)}


def said(given, **more):
    return sentences(Contest.of(made_run(BASE | given, **more)))


def test_the_best_system_comes_with_its_precision_and_its_cider():
    first, second, third = said({"composer": (0.5, 0.185, 0.45), "analogy": (0.05, 0, 0.5)})
    assert "UpDown (`updown`), seldom says the held-out pairs" in first
    assert "subtracts false alarms, is 4.0" in first and "people have a net recall of 30.0" in first
    assert second == (
        "Composer (`composer`) does best, with a net recall of 31.5. Compared with the baseline, pair "
        "precision (word pairs that the image's references confirm) stays at 40.0, and CIDEr falls "
        "from 50.0 to 45.0."
    )
    assert "net recall of `composer` is higher than the baseline's (difference +27.5" in third
    assert "picked from 2 systems" in third and "clear" not in third
    assert "400 images and one seed, so it holds for these trained weights and may not" in third


def test_more_recall_with_less_sense_is_a_trade():
    rows = {"composer": (0.5, 0, 0.5, 0.2)}
    assert said(rows)[1].startswith("Composer (`composer`) leads, but with a trade-off")
    assert "references confirm) falls from 40.0 to 20.0" in said(rows)[1]
    table = gaps(made_run(BASE | rows), "common", {"composer": "updown"}, ["net_recall@1"])
    assert (
        table.rows[0][-1]
        == "a trade-off: more recall, but more unsupported pairs, for these weights"
    )


def test_a_reranked_system_stands_beside_the_reranked_baseline_whatever_their_keys():
    given = {"mine": (0.5, 0, 0.5), "second": (0.4, 0, 0.5), "clip": (0.1, 0, 0.5)}
    reranked = {"clip": {"model": "updown", "reranked": True}, "mine": {"reranked": True}}
    run = made_run(BASE | given, **reranked)
    rows = run.rows["common"]
    assert reranked_baseline(run, "common", rows["mine"]) == "clip"
    assert reranked_baseline(run, "common", rows["second"]) is None
    assert rows["clip"] in chosen(Contest.of(run))


def test_an_external_row_that_leads_is_named():
    rows = {"analogy": (0.03, 0, 0.5), "vlm": (0.7, 0, 1)}
    whole = said(rows, vlm={"role": "outside", "open": None})[1]
    assert whole.startswith("Vlm (`vlm`) does best") and "may have been trained on text" in whole
    sampled = said(rows, vlm={"role": "outside", "images": 100, "sample": True})[1]
    assert sampled.startswith("No system that was scored on all images does better")
    assert sampled.endswith(
        "On a sample of 100 images, Vlm (`vlm`) has a net recall of 70.0, against the baseline's 10.0."
    )


def test_hedging_does_not_win_and_nor_does_a_row_that_is_no_system():
    rows = {"composer": (0.9, 0.9, 0.5), "analogy_oracle": (0.8, 0, 1)}
    rows["composer_first_at_10"] = (0.6, 0, 0.3)
    second = said(rows)[1]
    assert second.startswith(
        "No system does better than the baseline. The nearest is Composer (`composer`)"
    )


def test_an_open_winner_is_set_beside_the_best_closed_row():
    rows = {"composer_first": (0.3, 0, 0.5), "analogy": (0.06, 0, 0.5)}
    second = said(rows, composer_first={"open": True})[1]
    assert second.endswith("no other text is RAC (`analogy`), with a net recall of 6.0.")


def test_the_best_closed_row_may_be_the_baseline():
    rows = {"composer_first": (0.3, 0, 0.5), "analogy": (0.02, 0, 0.5)}
    second = said(rows, composer_first={"open": True})[1]
    assert second.endswith("no other text is the baseline, with a net recall of 4.0.")


def test_only_the_model_with_the_pairs_left_in_can_blame_their_being_held_out():
    def first(recall):
        seen = {"role": "scale", "model": "updown", "variant": "seen"}
        return said({"updown_seen": (recall, 0, 0.5)}, updown_seen=seen)[0]

    assert said({})[0].endswith("cannot tell whether holding them out is the cause.")
    assert re.search(
        r"net recall of 30.0 \(difference \+26.0, .*\), so holding them out does lower", first(0.3)
    )
    assert first(0.04).endswith("does not show that holding them out lowers recall.")


def test_a_word_that_the_baseline_never_says_is_named_as_the_cause():
    run = made_run(BASE | {"updown": [(0, 0, 0.5)] * 2})
    for scores, black in zip(run.seeds["common"]["updown"], (0, 3), strict=True):
        scores.details["word_uses"] = {
            "black_dog": {"dog": 90, "black": black},
            "man_hold": {"man": 70, "hold": 0},
            "small_dog": {"dog": 90, "small": 0},
        }
    first = sentences(Contest.of(run))[0]
    assert "For 2 of the 3 pairs, the baseline never uses one of its words" in first
    assert '("hold", "small")' in first and "never saw" not in first


def test_length_is_named_where_it_is_why_cider_is_low():
    run = made_run(BASE | {"vlm": (0.7, 0, 0.001)}, vlm={"role": "outside"})
    lengths = {"mean_length": 80, "reference_length": 10, "length_penalty": 0}
    run.means["common"]["vlm"].details.update(lengths)
    second = sentences(Contest.of(run))[1]
    assert second.startswith("Vlm (`vlm`) does best, with a net recall")
    assert "For Vlm (`vlm`), CIDEr is low because of length: its captions average 80" in second


def test_people_get_no_verdict_and_a_bound_is_the_intervals_own():
    run = made_run(BASE | {"people": (0.32, 0, 0.9, 0.1), "analogy": (0.0475, 0, 0.5)})
    table = gaps(run, "common", dict.fromkeys(["people", "analogy"], "updown"), ["net_recall@1"])
    people, analogy = table.markdown().splitlines()[2:]
    assert "a reference row" in people and "trade" not in people
    assert re.search(r"to \+(\d+\.\d)\) .*a gain over \1 is ruled out", analogy)


def test_a_winner_with_one_seed_is_set_beside_the_network_that_it_decodes():
    rows = {"updown": [(0.04, 0, cider) for cider in (0.6, 0.45, 0.45)], "bold": (0.3, 0, 0.55)}
    _, second, third = said(rows, bold={"model": "updown"})
    assert "CIDEr falls from 60.0 to 55.0" in second
    assert "CIDEr is lower than the baseline's (difference -5.0" in third


def test_a_gain_that_one_seed_in_three_brings_could_be_chance():
    def third(*recalls):
        rows = {"updown": [(0.05, 0, 0.5)] * 3, "analogy": [(r, 0, 0.5) for r in recalls]}
        return said(rows)[2]

    assert "is clearly higher than the baseline's (difference +10.0" in third(0.15, 0.155, 0.145)
    assert "not clearly different from the baseline's (difference +10.0" in third(0.05, 0.05, 0.35)
    assert re.search(r"; a gain over 5\d\.\d is ruled out", third(0.05, 0.05, 0.35))
    assert third(0, 0, 0).endswith(
        "Its CIDEr equals the baseline's on every image. The comparison rests on 400 images and 3 seeds."
    )


def test_a_sample_stands_apart_beside_the_baseline_on_its_own_images():
    rows = BASE | {"updown": [(0.04, 0, 0.5), (0.06, 0, 0.5)], "vlm": (0.5, 0.1, 0.2)}
    external = {"role": "outside", "open": True, "images": 100, "single": True, "sample": True}
    run = made_run(rows, vlm=external)
    contest = Contest.of(run)
    main = main_table(contest, chosen(contest))
    assert main.header[3:6] == ["Net recall@1", "CIDEr", "Pair precision"]
    assert [row[1] for row in main.rows] == ["updown", "blind", "people"]
    assert "| closed " in main.markdown() and " 5.0 ± 1.4 (" in main.markdown()
    apart = sample_table(run, "common", run.rows["common"]["vlm"], ["CIDEr"])
    assert [(row[1], round(row[3].value, 3)) for row in apart.rows] == [
        ("vlm", 0.2),
        ("updown", 0.3),
    ]

    found = metrics(run)["common"]
    assert found["vlm"]["images"] == 100
    assert found["updown"]["net_recall@1/seed/1"] == pytest.approx(0.06)
    assert found["updown"]["net_recall@1/sd"] == pytest.approx(0.01414, abs=1e-4)
    pair = "noun_false_alarms@5/pair/black_dog"
    assert found["vlm"][f"{pair}/low"] < found["vlm"][pair] < found["vlm"][f"{pair}/high"]


def test_a_pair_with_few_images_is_named_with_what_would_help():
    few, enough = (too_few(Contest.of(made_run(BASE, images))) for images in (7, 100))
    assert "black_dog (7)" in few
    assert "captioning pairs" in few
    assert enough == ""


def test_a_small_sample_is_called_rough():
    def note(images):
        run = made_run(
            BASE | {"vlm": (0.5, 0, 0.2)}, vlm={"role": "outside", "images": images, "sample": True}
        )
        return sample_note(run, "common", run.rows["common"]["vlm"])

    assert "are rough: its rarest pair has 7 of" in note(7)
    assert "rough" not in note(100)


def between(low, high):
    return Estimate((low + high) / 200, np.repeat([low, high], 50) / 100, signed=True)


@pytest.mark.parametrize(
    ("margin", "low", "high", "verdict"),
    [
        ({"paper": 4}, 0.1, 3, "held"),
        ({"paper": 4}, 0.1, 1, "held, but small"),
        ({"paper": 4}, -1, 3, "could not tell"),
        ({"paper": 4}, -1, 1, "failed"),
        ({"paper": 4}, -3, -0.1, "failed"),
        ({"least": 5}, 0.001, 0.002, "failed"),
        ({"least": 5}, 0, 0, "failed"),
        ({"within": 1}, -0.5, 0.5, "held"),
        ({"within": 1}, -2, 0.5, "could not tell"),
        ({"within": 1}, -3, -2, "failed"),
        ({"below": 1}, -9, 0.5, "held"),
        ({"below": 1}, 2, 3, "failed"),
    ],
)
def test_a_claim_is_judged_by_its_whole_interval(margin, low, high, verdict):
    claim = Claim("", "common", "a", "b", **margin)
    assert claim.judge(between(low, high)) == verdict
    assert claim.judge(None) == "not run"


def test_a_claim_is_undecided_on_zero_against_zero_and_at_one_seed():
    claim, never = (
        Claim("", "common", "a", "b", paper=4),
        Bootstrap(2000)(share(np.zeros(2000), np.ones(2000))),
    )
    assert claim.judge(never - never, [never, never]) == "could not tell"
    assert claim.judge(replace(between(3, 5), one_seed=True)) == "undecided; one seed agrees"


@pytest.mark.parametrize(
    ("lower_is_better", "low", "high", "verdict"),
    [
        (False, 0, 0, "the same"),
        (False, -0.1, 0.3, "about the same"),
        (False, -0.1, 3.01, "cannot tell: a gain over 3.0 is ruled out"),
        (True, -1.01, 3, "cannot tell: a fall over 1.0 is ruled out"),
        (False, 1, 3, "better"),
        (True, 1, 3, "worse"),
    ],
)
def test_no_difference_is_not_one_that_cannot_be_told(lower_is_better, low, high, verdict):
    gap = replace(between(low, high), lower_is_better=lower_is_better)
    assert judged(gap, "better", "worse") == verdict


def test_keys_have_readable_names():
    keys = ("analogy_rank", "analogy_k2_3", "modules_no_objects", "my_BLIP")
    assert list(map(readable, keys)) == [
        "RAC, re-ranked",
        "RAC, K = 2, then 3",
        "CNM, no objects",
        "My BLIP",
    ]
    assert readable("modules", "mine.gru:Gru") == "Gru, modules"


@pytest.mark.parametrize(
    ("recalls", "sentence"),
    [
        ((0.44, 0.06, 0.04), "on one pair, `dog_jump`. On the other pairs the gain is +1.0."),
        ((0.24, 0.14, 0.14), None),
    ],
)
def test_a_gain_that_is_mostly_on_one_pair_is_said_to_be(recalls, sentence):
    run = made_run(BASE | {"composer": (0.18, 0, 0.5)})
    for key, rates in (("updown", [0.04] * 3), ("composer", recalls)):
        scores = run.results["common"][key]
        scores.pairs.clear()
        for pair, rate in zip(("dog_jump", "red_bus", "man_eat"), rates, strict=True):
            scores.pairs[pair] = {"images": 400}
            own = made_scores(rate, 0, 0.5, images=400).estimates["net_recall@1"]
            scores.estimates[f"net_recall@1/pair/{pair}"] = own
    second = sentences(Contest.of(run))[1]
    assert sentence in second if sentence else "one pair" not in second
