"""Net recall, the images that it needs, and the rows that give its scale."""

import random

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

import captioning
from captioning.benchmark.concepts import Concepts
from captioning.evaluation import cider, overlap
from captioning.evaluation.causes import MODIFIER, NOUN
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.controls import ControlSample, control_images
from captioning.evaluation.files import read_references
from captioning.evaluation.scale import blind_captions, score_people
from captioning.evaluation.scores import read_scores, write_scores
from captioning.evaluation.scoring import Scorer
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.tokens import words
from captioning.reporting.console import show_comparison, show_scores

PAIRS = Concepts().pairs(["black_dog", "woman_sit"])
RECALL, PARSE = EvaluateConfig(["recall"]), ParseConfig()
SCENES = ["a black dog", "a white dog", "a woman sitting", "a woman running", "a bus", "a bus"]
TRUTHS = {str(i): [SCENES[i % 6], f"picture {i}"] for i in range(1200)}
TEST = [image for image in TRUTHS if int(image) % 6 in (0, 2)]


def scores_of(caption, truths=TRUTHS, targets=PAIRS, config=RECALL, images=None, **options):
    said = {image: caption(image) for image in images or truths}
    return Scorer(truths, targets, config, PARSE, **options)({"it": said})["it"]


def people_of(truths, targets, config, *options):
    return score_people(Scorer(truths, targets, config, PARSE, *options), truths)


def test_fixed_captions_net_nothing():
    found = scores_of(lambda _: ["a black dog", "a woman sitting"])
    assert [found.headline[m] for m in ("R@1", "R@5", "noun_false_alarms@5")] == [0.5, 1, 1]
    for name in ("net_recall@1", "net_recall@5", "net_recall@5/pair/woman_sit"):
        assert found.estimates[name].value == 0
        assert found.estimates[name].interval == pytest.approx((0, 0), abs=0.025)


def test_a_guess_from_the_noun_nets_about_nothing_and_sight_nets_all():
    rng = random.Random(0)

    def guess(image):
        first = int(image) % 6 // 2 * 2
        return rng.sample(SCENES[first : first + 2], 2)

    guessed, seen = scores_of(guess), scores_of(lambda image: TRUTHS[image][:1])
    assert guessed.headline["R@5"] == 1
    assert guessed.headline["false_alarms@5"] == pytest.approx(0.2)
    assert guessed.headline["net_recall@5"] == 0
    assert abs(guessed.headline["net_recall@1"]) < 0.07
    assert guessed.estimates["net_recall@1"].sign == 0
    assert seen.headline["net_recall@1"] == 1
    for shown in (show_scores(seen), show_comparison(guessed, seen, seen - guessed)):
        assert shown.split("\n")[2].startswith("| net_recall@1 ")


def test_a_guess_from_the_modifier_nets_nothing():
    kinds = ["a black dog", "a white dog", "a black car", "a bus"]
    truths = {str(i): [kinds[i % 4], f"picture {i}"] for i in range(40)}
    found = scores_of(
        lambda image: ["a black dog" if "black" in truths[image][0] else "a dog"], truths, PAIRS[:1]
    )
    names = ("R@1", "noun_false_alarms@1", "modifier_false_alarms@1", "net_recall@1")
    assert [found.headline[name] for name in names] == [1, 0, 1, 0]
    assert found.details["modifier_images"] == {"black_dog": 10}
    assert len(control_images(truths, PAIRS[:1], PARSE)) == 20


def test_each_pair_is_net_of_its_own_larger_false_alarms():
    kinds = ["a black dog", "a dog", "a black car", "a woman sitting", "a woman", "a cat sitting"]
    said = ["a black dog", "a black dog", "a car", "a woman sits", "a woman", "a woman sits"]
    found = scores_of(lambda i: [said[int(i)]], {str(i): [text] for i, text in enumerate(kinds)})
    names = ("noun_false_alarms@1", "modifier_false_alarms@1", "net_recall@1")
    assert [found.headline[name] for name in names] == [0.5, 0.5, 0]


def test_the_mean_is_over_pairs_with_images_of_both_kinds(caplog):
    truths = ["a black dog", "a black dog", "a dog", "a dog", "a dog", "a dog", "a woman sitting"]
    said = ["a black dog", "a black dog", "a black dog", "a dog", "a dog", "a dog", "a bus"]
    found = captioning.score(
        *([{"image_id": i, "caption": t} for i, t in enumerate(texts)] for texts in (said, truths)),
        pairs="black_dog,woman_sit",
        metrics="recall",
    )
    assert [found[m] for m in ("R@1", "noun_false_alarms@1", "net_recall@1")] == [0.5, 0.25, 0.75]
    assert found["noun_images"] == {"black_dog": 4, "woman_sit": 0}
    assert "net recall leaves out woman_sit" in caplog.text


def test_a_rare_concept_is_net_of_plain_false_alarms():
    found = scores_of(
        lambda image: ["a bus" if int(image) % 6 > 2 else "a dog"],
        targets=[Concepts().concept("bus")],
    ).headline
    assert [found[m] for m in ("R@1", "false_alarms@1", "net_recall@1")] == [1, 0.25, 0.75]
    assert "noun_false_alarms@1" not in found


def test_further_images_change_no_older_score_nor_its_draws(tmp_path):
    config = EvaluateConfig(["bleu", "cider", "recall", "diversity"])
    truths = dict(list(TRUTHS.items())[:60])
    test = [image for image in TEST if image in truths]

    def caption(image):
        return random.Random(image).sample(SCENES, 2)

    images = [*test, *control_images(truths, PAIRS, PARSE)]
    alone = scores_of(caption, truths, config=config, images=test, seed=3)
    more = scores_of(caption, truths, config=config, images=images, seed=3, scored=test)
    assert (more.images, more.pairs) == (alone.images, alone.pairs)
    assert "net_recall@1" in more.estimates.keys() - alone.estimates.keys()
    for name, estimate in alone.estimates.items():
        if name.startswith(
            ("pair_precision", "unattested_pairs", NOUN, MODIFIER)
        ):  # of every caption
            continue
        assert more.estimates[name].value == pytest.approx(estimate.value)
        np.testing.assert_allclose(more.estimates[name].draws, estimate.draws)
    write_scores(tmp_path / "scores.parquet", {"it": more}, {})
    assert read_scores(tmp_path / "scores.parquet")[0]["it"].to_dict() == more.to_dict()
    sample = scores_of(caption, truths, images=images[::3], scored=test)
    assert sample.images == len(test[::3])


def test_one_pairs_sample_does_not_bias_anothers():
    """Every dog beside a woman is captioned, for her pair's sake; only there is the dog called black."""
    kinds = ["a black dog", "a woman sitting", "a woman and a dog", *["a dog"] * 17]
    truths = {str(i): [kinds[i % 20], f"picture {i}"] for i in range(2000)}
    test = [image for image in truths if int(image) % 20 < 2]
    chosen = control_images(truths, PAIRS, PARSE, sample=ControlSample(200))
    beside = [image for image in truths if int(image) % 20 == 2]
    assert set(beside) < set(chosen) and len(chosen) < 300
    assert chosen != control_images(truths, PAIRS, PARSE, sample=ControlSample(200, 1))
    found = scores_of(
        lambda image: ["a black dog" if image in beside else "a dog"],
        truths,
        images=[*test, *chosen],
        scored=test,
        control_sample=ControlSample(200),
    )
    assert found.details["noun_images"] == {"black_dog": 200, "woman_sit": 100}
    rate = found.estimates["noun_false_alarms@1/pair/black_dog"].value
    assert rate == pytest.approx(1 / 18, abs=0.04)  # over all that were captioned, it is a third


def test_a_repeated_caption_is_scored_once(monkeypatch):
    seen, rouge = [], overlap.RougeL.score_cases
    monkeypatch.setattr(
        overlap.RougeL, "score_cases", lambda me, cases: seen.extend(cases) or rouge(me, cases)
    )
    truths = {"1": ["a dog"], "2": ["a bus"]}
    systems = {"a": {"1": ["a dog"], "2": ["a dog"]}, "b": {"1": ["a dog"], "2": ["a bus"]}}
    found = Scorer(truths, [], EvaluateConfig(["rouge"]), PARSE)(systems)
    assert [s.headline["ROUGE_L"] for s in found.values()] == [0.75, 1]
    assert len(seen) == 3


def test_people_are_each_reference_against_the_others():
    truths = {
        "1": ["a black dog runs", "a black dog on the grass", "a dog runs on the grass"],
        "2": ["a black dog swims", "a dog swims in a lake", "a dog in a lake"],
        "3": ["a dog sleeps", "a dog sleeps on a sofa", "a pet on a sofa"],
    }
    config = EvaluateConfig(["cider", "recall", "diversity"])
    found = people_of(truths, PAIRS[:1], config).headline
    turns = [
        Cider().compute_score(
            {i: [*texts[:n], *texts[n + 1 :]] for i, texts in truths.items()},
            {i: [texts[n]] for i, texts in truths.items()},
        )[0]
        for n in range(3)
    ]
    assert found["CIDEr"] == pytest.approx(np.mean(turns))
    assert [found["R@1"], found["noun_false_alarms@1"]] == pytest.approx([2 / 5, 1 / 4])
    assert "R@5" not in found and "Div-1" not in found


def test_people_with_any_number_of_references_share_the_systems_draws():
    truths = {
        image: [f"{texts[0]} {word}" for word in ("here", "there", "today")[: 2 + int(image) % 2]]
        for image, texts in list(TRUTHS.items())[:60]
    }
    for image in ("0", "6", "7"):
        truths[image] = [f"a {'black' if image != '7' else 'white'} dog", "a pet"]
    test = [image for image in TEST if image in truths]
    people = people_of(truths, PAIRS, RECALL, 5, test).estimates["R@1/pair/woman_sit"]
    assert people.value == 1
    silent = scores_of(
        lambda i: ["a dog" if i in ("0", "6") else "a black dog"], truths, seed=5, scored=test
    )
    system = silent.estimates["R@1/pair/black_dog"]
    people = people_of(truths, PAIRS, RECALL, 5, test).estimates["R@1/pair/black_dog"]
    assert (system.value, people.value) == pytest.approx((8 / 10, 8 / 9))  # those two count half
    np.testing.assert_allclose(people.draws, 2 * system.draws / (1 + system.draws))
    assert not people_of({"1": ["a dog"]}, PAIRS, RECALL).estimates


def test_blind_captions_are_the_consensus():
    rare = [[f"{word} {word}s"] for word in "ant bee cow elk fox gnu hen owl pig yak".split()]
    usual = [["A dog runs on the grass."], ["a dog runs on the grass"], ["a dog runs fast"]]
    assert blind_captions([*rare, *usual], 2) == ["a dog runs on the grass", "a dog runs fast"]
    assert blind_captions({7: ["a dog"]}, 5) == ["a dog"]


@pytest.mark.data
def test_on_flickr8k_blind_nets_nothing_and_the_noun_alone_far_less_than_people(data):
    """The guesser knows which nouns the references have, and says the pairs of those."""
    names = set((data / "flickr8k/Flickr_8k.testImages.txt").read_text().split())
    truths = read_references(data / "flickr8k/Flickr8k.token.txt")
    truths = {image: texts for image, texts in truths.items() if image in names}
    guesses = {"black_dog": "a black dog", "man_jump": "a man jumps", "woman_sit": "a woman sits"}
    pairs = Concepts().pairs(guesses)

    def guess(image):
        said = set(words(" ".join(truths[image])))
        return [" and ".join(guesses[pair.name] for pair in pairs if pair.noun.may_be_in(said))]

    blind = scores_of(lambda _: list(guesses.values()), truths, pairs).headline
    guessed = scores_of(guess, truths, pairs).headline
    people = people_of(truths, pairs, RECALL).headline
    print(f"\nblind {blind}\nnoun alone {guessed}\npeople {people}")
    assert (blind["R@5"], blind["net_recall@1"], blind["net_recall@5"]) == (1, 0, 0)
    assert guessed["R@1"] > 0.6 > people["R@1"]
    assert abs(guessed["net_recall@1"]) < people["net_recall@1"] / 4


def test_a_second_system_parses_no_reference_again(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path))
    seen, parse = [], Parser.__call__
    monkeypatch.setattr(
        Parser, "__call__", lambda me, texts: seen.extend(texts) or parse(me, texts)
    )
    scores_of(lambda _: ["a black dog runs"])
    assert sorted(seen) == ["a black dog", "a black dog runs", "a woman sitting"]
    scores_of(lambda _: ["a woman sits"])
    assert seen[3:] == ["a woman sits"]


def test_cider_is_the_same_in_batches(monkeypatch):
    rng = random.Random(0)
    said, *truths = ([" ".join(rng.choices("abcde", k=6)) for _ in range(11)] for _ in range(4))
    monkeypatch.setattr(cider, "COUNTED", 3)
    monkeypatch.setattr(overlap, "CIDER_BATCH", 4)
    references = list(zip(*truths, strict=True))
    (found,) = overlap.cider([said], references)
    _, expected = Cider().compute_score(
        dict(enumerate(map(list, references))), {i: [text] for i, text in enumerate(said)}
    )
    np.testing.assert_allclose(found["CIDEr"].statistics[:, 0], expected)
