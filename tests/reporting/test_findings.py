"""What the first page says, from figures that are made up to have a known answer."""

import numpy as np
import pytest
from runs import made_run

from captioning.evaluation.estimates import Estimate
from captioning.reporting.claims import Claim, not_narrower
from captioning.reporting.front import chosen, main_table
from captioning.reporting.markdown import judged
from captioning.reporting.metrics import metrics
from captioning.reporting.rows import readable
from captioning.reporting.seeds import mean_over_seeds
from captioning.reporting.summary import Contest, sentences, too_few
from captioning.reporting.wording import sample_note

BASE = {"updown": (0.04, 0, 0.5), "blind": (0, 0, 0.1), "people": (0.32, 0.02, 0.9)}


def said(given, **more):
    return sentences(Contest.of(made_run(BASE | given, **more)))


def test_the_best_system_comes_with_its_false_alarms_and_its_cider():
    first, second, third = said({"composer": (0.5, 0.185, 0.45), "analogy": (0.05, 0, 0.5)})
    assert "UpDown (`updown`), seldom says pairs" in first
    assert "4.0 net of false alarms, against 30.0 for people" in first
    assert second == (
        "Composer (`composer`) does best, with a net recall of 31.5, while noun false alarms rise "
        "from 0.0 to 18.5 and CIDEr falls from 50.0 to 45.0."
    )
    assert "rise in net recall is clear (+27.5" in third
    assert "400 images and one seed" in third


def test_hedging_does_not_win_and_nor_does_a_row_that_is_no_system():
    rows = {"composer": (0.9, 0.9, 0.5), "analogy_oracle": (0.8, 0, 1), "vlm": (0.7, 0, 1)}
    rows["composer_first_at_10"] = (0.6, 0, 0.3)
    second = said(rows, vlm={"role": "outside"})[1]
    assert second.startswith("No system does better: the nearest is Composer (`composer`)")


def test_an_open_winner_is_set_beside_the_best_closed_row():
    rows = {"composer_first": (0.3, 0, 0.5), "analogy": (0.06, 0, 0.5)}
    second = said(rows, composer_first={"open": True})[1]
    assert second.endswith("and the best that does not, RAC (`analogy`), has 6.0.")


def test_a_winner_with_one_seed_is_set_beside_the_network_that_it_decodes():
    rows = {"updown": [(0.04, 0, cider) for cider in (0.6, 0.45, 0.45)], "bold": (0.3, 0, 0.55)}
    _, second, third = said(rows, bold={"model": "updown"})
    assert "CIDEr falls from 60.0 to 55.0" in second
    assert "fall in CIDEr is clear (-5.0" in third
    assert "1 of the baseline's 3 seeds" in third


def test_a_gain_that_one_seed_in_three_brings_could_be_chance():
    def third(*recalls):
        rows = {"updown": [(0.05, 0, 0.5)] * 3, "analogy": [(r, 0, 0.5) for r in recalls]}
        return said(rows)[2]

    assert "rise in net recall is clear (+10.0" in third(0.15, 0.155, 0.145)
    assert "net recall could be chance (+10.0" in third(0.05, 0.05, 0.35)
    assert "CIDEr is the same on every image; that rests on 400 images and 3 seeds." in third(
        0, 0, 0
    )


def test_the_interval_over_seeds_is_students():
    found = mean_over_seeds("CIDEr", [Estimate(v, np.full(1000, v)) for v in (0.9, 1.0, 1.1)])
    half = 4.303 * 0.1 / 3**0.5
    assert found.interval == pytest.approx((1 - half, 1 + half), abs=0.02)


def test_a_model_trained_once_varies_as_much_as_the_others():
    def sign(*recalls):
        rows = {"updown": [(r, 0, 0.5) for r in recalls], "analogy": (0.3, 0, 0.5)}
        return made_run(rows).difference("common", "analogy", "updown", "net_recall@1").sign

    assert (sign(0.2, 0.2, 0.2), sign(0.1, 0.2, 0.3)) == (1, 0)


def test_the_table_has_no_recall_at_five_for_one_caption_and_marks_a_sample():
    rows = BASE | {"updown": [(0.04, 0, 0.5), (0.06, 0, 0.5)], "vlm": (0.5, 0.1, 0.2)}
    outside = {"role": "outside", "open": True, "images": 100, "single": True, "words": 31.04}
    run = made_run(rows, vlm=outside)
    contest = Contest.of(run)
    lines = main_table(contest, chosen(contest)).markdown().splitlines()
    header, _, base, vlm, *_ = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    assert header[3:] == ["Net recall@1", "CIDEr", "R@5", "Noun false alarms@5", "Words"]
    assert (base[2], base[3][:11]) == ("closed", "5.0 ± 1.4 (")
    assert "a sample of 100 images" in vlm[0]
    assert [vlm[2], *vlm[4:]] == ["open", "20.0", "–", "–", "31.0"]

    found = metrics(run)["common"]
    assert found["vlm"]["R@5"] == 0.5  # as it always was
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
        run = made_run(BASE | {"vlm": (0.5, 0, 0.2)}, vlm={"role": "outside", "images": images})
        return sample_note(run, "common", run.rows["common"].values())

    assert "(`vlm`) are rough: its rarest pair has 7 of" in note(7)
    assert note(100) == ""


def between(low, high):
    return Estimate((low + high) / 200, np.repeat([low, high], 50) / 100)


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


def test_what_never_happened_is_absent_only_on_enough_images():
    claim = Claim("", "common", "a", "b", paper=4)
    found = [claim.judge(not_narrower(between(0, 0), images)) for images in (20, 2000)]
    assert found == ["could not tell", "failed"]


@pytest.mark.parametrize(
    ("metric", "low", "high", "verdict"),
    [
        ("CIDEr", 0, 0, "the same"),
        ("CIDEr", -0.1, 0.3, "about the same"),
        ("CIDEr", -0.1, 3, "cannot tell"),
        ("CIDEr", 1, 3, "better"),
        ("noun_false_alarms@1", 1, 3, "worse"),
    ],
)
def test_no_difference_is_not_one_that_cannot_be_told(metric, low, high, verdict):
    assert judged(metric, between(low, high), "better", "worse") == verdict


def test_keys_have_readable_names():
    keys = ("analogy_rank", "analogy_k2_3", "modules_no_objects", "my_net")
    assert list(map(readable, keys)) == [
        "RAC, re-ranked",
        "RAC, K = 2, then 3",
        "CNM, no objects",
        "My net",
    ]
    assert readable("modules", "mine.gru:Gru") == "Gru, modules"
