"""Relations: their names, the captions that say them, what is held out, and their false alarms."""

import json
from itertools import combinations, product

import pytest

import captioning
from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_yaml
from captioning.benchmark.concepts import Concepts, Pair, word_set
from captioning.benchmark.matching import Matcher
from captioning.benchmark.proposals import Census
from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.benchmark.sufficiency import check_pairs
from captioning.cli import main
from captioning.datasets.dataset import Example, write_dataset
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.controls import ControlSample, control_images
from captioning.evaluation.scoring import Scorer
from captioning.experiment.params import check_params
from captioning.language import cache
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.workspace.profiles import PROFILES

CONCEPTS, PARSE = Concepts(), ParseConfig()
SAYS = {
    "cat_on_bed": [
        "a cat on a bed",
        "A kitten is sleeping on top of an unmade bed.",
        "two cats curled up atop the beds",
        "a cat and a dog on a bed",
        "a cat lying on a towel on a bed",
        "a cat asleep on the edge of a bed",
        "a bed with a cat on it",
        "a bed with a grey cat lying on top",
        "On the bed is a cat.",
        "the bed on which a cat sleeps",
        "Lying on a bed, a cat yawns.",
        "There is a cat. It is on the bed.",
        "a cat with no collar on a bed",
    ],
    "man_ride_horse": [
        "a man rides a horse",
        "a horse ridden by a man",
        "A pony is being ridden along a beach by an old man.",
        "a man and a woman riding horses",
        "a man in a hat riding on the back of a horse",
        "a group of men riding horses",
        "a man who smiles and rides a horse",
        "the horse that the man is riding",
        "a man on a horse riding along a river",
    ],
    "man_next_to_woman": ["a woman and a man stand next to each other"],
    "laptop_on_desk": ["a laptop computer on a desk"],
    "mirror_above_sink": ["a sink with a mirror above"],
    "dog_bite_ball": ["a dog finds a ball and bites it"],
    "man_watch_woman": ["a man is watching a woman put a cake on a plate"],
    "man_wear_hat": ["a man wearing a coat and a hat"],
    "woman_eat_cake": ["a woman holding and eating a slice of cake"],
    "woman_hold_cake": ["a woman holding and eating a slice of cake"],
    "man_on_bench": ["a man eating a cake on a bench"],
    "dog_jump_over_fence": ["a puppy leaps over a low fence"],
    "man_in_front_of_building": ["a man stands in front of a building"],
    "car_near_tree": ["a car parked by a tree", "a car next to a tree"],
    "dog_chase_dog": ["a dog chases another dog", "two dogs chase each other"],
    "man_hold_tennis-racket": ["a man holds a tennis racket"],
    "child_eat_orange": ["a girl eats an orange"],
}
DOES_NOT_SAY = {
    "cat_on_bed": [
        "a bed on a cat",
        "a cat on a rug next to a bed",
        "a cat on a chair and a dog on a bed",
        "a cat under a bed with a book on it",
        "a cat watches a dog on a bed",
        "a cat is not on the bed",
        "The cat isn't sleeping on the bed.",
        "a bed with no cat on it",
        "a cat about to jump on a bed",
        "Is the cat on the bed?",
    ],
    "man_ride_horse": [
        "a horse rides a man",
        "a man ridden by a horse",
        "a man watches a woman ride a horse",
        "a man rides a bike past a horse",
        "a man leads a horse ridden by a girl",
        "a man is not riding the horse",
        "no man rides a horse",
        "a man rides a bike and a woman rides a horse",
    ],
    "man_on_plate": ["a man eating a cake on a plate"],
    "table_on_plate": ["a table with a cake on a plate"],
    "man_in_hat": ["a man talks to a woman in a hat"],
    "man_hold_dog": ["a man holds a picture of a dog", "a man holds a hot dog"],
    "man_near_building": ["a man in front of a building near a lake"],
    "dog_jump_over_fence": ["a dog jumps by a fence and looks over it"],
    "dog_chase_dog": ["a dog chases a ball"],
}


@pytest.fixture(autouse=True)
def loaded_once(monkeypatch, parser):
    monkeypatch.setattr(cache, "Parser", lambda _: parser)


@pytest.mark.parametrize(("cases", "hits"), [(SAYS, 1), (DOES_NOT_SAY, 0)])
def test_which_captions_say_a_relation(cases, hits):
    parser = CachedParser(PARSE)
    wrong = [
        (name, text)
        for name, texts in cases.items()
        for text in texts
        if Matcher(CONCEPTS.pairs([name]), parser)([[text]]).item() != hits
    ]
    assert not wrong


def test_a_caption_that_repeats_itself_is_read():
    texts = [
        ["a cat on a bed " + "on a bed and a cat " * 100],
        ["a cat on a bed" + " of a bed" * 200],
    ]
    assert Matcher(CONCEPTS.pairs(["cat_on_bed"]), CachedParser(PARSE))(texts).all()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["black_dog_run"], "is not a relation"),
        (["cat_on_the_bed"], "is not a relation"),
        (["cat_without_collar"], "is not a relation"),
        (["cat_sit_on"], "is not a relation"),
        (["man_hold_tennis_racket"], "with hyphens"),
        (["cat_undr_bed"], "did you mean under"),
        (["man_ride_hrose"], "did you mean horse"),
        (["man_ride_horse", "men_riding_horses"], "the same relation"),
    ],
)
def test_a_bad_name_is_explained(names, message):
    with pytest.raises(CaptioningError, match=message):
        CONCEPTS.pairs(names)


def test_a_preposition_can_still_be_the_adjective_of_a_pair():
    assert all(isinstance(pair, Pair) for pair in CONCEPTS.pairs(["near_dog", "inside_wall"]))


def test_a_concept_file_gives_a_preposition_synonyms(tmp_path):
    path = tmp_path / "concepts.yaml"
    path.write_text("built_in: true\npreposition: {on: [in]}\ngroups: {mine: [cat_on_bed]}\n")
    texts = {"1": ["a kitten in a bed"], "2": ["a cat under a bed"]}
    found = captioning.score(texts, texts, group="mine", concepts=path, metrics="recall")
    assert found["counted_words"]["cat_on_bed"]["captions"] == {
        "cat": {"kitten": 1},
        "on": {"in": 1},
        "bed": {"bed": 1},
    }
    assert found["word_uses"] == {"cat_on_bed": {"cat": 2, "on": 1, "bed": 2}}
    path.write_text("preposition: {on: [ontop]}\n")
    with pytest.raises(CaptioningError, match="'ontop' is not a known preposition"):
        Concepts(path)


def test_the_benchmarks_rule_is_refused_before_any_training():
    params = read_yaml(PROFILES / "demo.yaml")
    params["splits"]["common"] = {"kind": "common", "pairs": ["cat_on_grass"]}
    params["evaluate"]["matching"] = "benchmark"
    with pytest.raises(CaptioningError, match="has no relations, such as cat_on_grass"):
        check_params(params)


SCENES = [
    f"a {who} {does} a {what}"
    for who, does, what in product(("man", "woman"), ("rides", "washes"), ("horse", "bike"))
]
TRUTHS = {str(i): [SCENES[i % 8], f"picture {i}"] for i in range(40)}
WORDS = ("man", "rides", "horse")


def scores_of(caption, names=("man_ride_horse",), images=TRUTHS, **options):
    scorer = Scorer(TRUTHS, CONCEPTS.pairs(names), EvaluateConfig(["recall"], 1), PARSE, **options)
    return scorer({"it": {image: [caption(TRUTHS[image][0])] for image in images}})["it"]


@pytest.mark.parametrize("seen", [own for n in range(4) for own in combinations(WORDS, n)])
def test_only_a_system_that_sees_the_whole_relation_nets_anything(seen):
    found = scores_of(lambda truth: SCENES[0] if set(seen) <= word_set(truth) else "a bus").headline
    alarms = max(found["noun_false_alarms@1"], found["modifier_false_alarms@1"])
    assert (found["R@1"], found["net_recall@1"]) == (1, seen == WORDS)
    assert found["net_recall@1"] == 1 - alarms


def test_each_set_of_control_images_is_sampled_on_its_own():
    sample, test = ControlSample(2), [image for image in TRUTHS if int(image) % 8 == 0]
    chosen = control_images(TRUTHS, CONCEPTS.pairs(["man_ride_horse"]), PARSE, sample=sample)
    assert sorted(int(image) % 8 for image in chosen) == [1, 1, 2, 2, 4, 4]
    found = scores_of(str, images=[*test, *chosen], scored=test, control_sample=sample).details
    assert [found[key]["man_ride_horse"] for key in ("noun_images", "modifier_images")] == [2, 4]


def test_a_relation_leaves_the_scores_of_a_pair_as_they_are():
    def caption(truth):
        return truth.replace("washes a bike", "rides a bike")

    alone = scores_of(caption, ["woman_ride"]).estimates
    beside = scores_of(caption, ["woman_ride", "man_ride_horse"]).estimates
    names = [name for name in alone if name.endswith("/pair/woman_ride")]
    assert len(names) == 7
    for name in names:
        assert beside[name].value == alone[name].value
        assert beside[name].interval == pytest.approx(alone[name].interval)


def test_every_way_to_split_holds_out_the_captions_with_all_three_words(tmp_path, capsys):
    texts = ["a cat on a bed", "a bed on a cat", "a cat under a bed", "a dog on a bed", "a cat"]
    parts = ["train"] * 20 + ["val", "test"] * 5
    examples = [
        Example(
            str(i),
            f"{i:02}.png",
            [texts[i % 5], f"picture {i}"],
            part,
            "train" if i < 20 else "test",
        )
        for i, part in enumerate(parts)
    ]
    write_dataset(tmp_path, None, examples, {"dataset": "test"})
    split = make_split("name", SplitConfig("common", ["cat_on_bed"]), tmp_path, PARSE)
    assert split.train.tolist() == [i for i in range(20) if i % 5 > 1]
    assert (split.val.tolist(), split.test.tolist()) == ([0, 5, 10, 15], [20, 25])

    census = Census(examples, CachedParser(PARSE), CONCEPTS, 4)
    group, shortfall = check_pairs(census, census.concepts.pairs(["cat_on_bed"]))
    assert (group.train, group.val, group.test, group.untrained) == (12, 4, 2, 4)
    assert group.pairs[0].apart == {"cat": 8, "on": 4, "bed": 8}
    assert "cat_on_bed has 2 test pictures" in shortfall

    rows = [{"image": e.file, "captions": e.captions, "split": parts[int(e.id)]} for e in examples]
    (tmp_path / "data").mkdir()
    (data := tmp_path / "data/captions.json").write_text(json.dumps(rows))
    main(["split", str(data), "--pairs", "cat_on_bed", "--out", str(tmp_path / "out"), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("train", "val", "test", "test_with_nouns")] == [12, 4, 2, 8]
