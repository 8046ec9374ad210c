"""A concept holds the words that a reader would take for it; only the published groups differ."""

import pytest

import captioning
from captioning.base.errors import CaptioningError
from captioning.benchmark import nikolaus
from captioning.benchmark.concepts import Concepts
from captioning.benchmark.matching import Matcher
from captioning.benchmark.splitting import SplitConfig
from captioning.cli import main
from captioning.evaluation.sense import PRECISION, PairJudge
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig

CONCEPTS = Concepts()


@pytest.fixture(scope="module")
def cached():
    return CachedParser(ParseConfig())


@pytest.mark.parametrize(
    ("pair", "text", "hits"),
    [
        ("orange_ball", "a yellow ball", 0),
        ("small_boat", "a small surfboard", 0),
        ("red_plane", "a red trolley", 0),
        ("small_man", "a little boy", 0),
        ("small_woman", "a thin woman", 0),
        ("woman_walk", "a woman goes down a slide", 0),
        ("small_child", "a little boy", 1),
        ("person_ride", "a man rides a bike", 1),
        ("person_ride", "two people riding horses", 1),
        ("wooden_table", "a wood table", 1),
        ("orange_cat", "a ginger cat", 1),
        ("red_shirt", "a boy in a red t-shirt", 1),
        ("brown_dog", "a brown German shepherd runs", 1),
        ("brown_dog", "a brown shepherd's hut", 0),
        ("red_motorcycle", "two red motor-bikes", 1),
        ("striped_umbrella", "two striped umbrellas", 1),
        ("puppy_swim", "puppies are swimming in a lake", 1),
        ("puppy_swim", "a dog swims in a lake", 0),
        ("red_tank-top", "a man in a red tank top", 1),
    ],
)
def test_a_pair_means_what_it_says(cached, pair, text, hits):
    assert Matcher(CONCEPTS.pairs([pair]), cached)([[text]]).item() == hits


@pytest.mark.parametrize(
    ("name", "noun", "other", "pos"),
    [
        ("wet_dog", "dog", "wet", "ADJ"),
        ("brick_wall", "wall", "brick", "ADJ"),
        ("monkey_swing", "monkey", "swing", "VERB"),
        ("open_door", "door", "open", "ADJ"),
        ("women_riding", "woman", "ride", "VERB"),
        ("sleeping_cat", "cat", "sleep", "VERB"),
        ("snowboarder_jump", "snowboarder", "jump", "VERB"),
        ("swim_dog", "dog", "swim", "VERB"),
    ],
)
def test_an_unlisted_word_takes_the_part_of_speech_that_fits(name, noun, other, pos):
    pair = CONCEPTS.pair(name)
    assert (pair.noun.name, pair.other.name, pair.other.pos) == (noun, other, pos)


def test_a_rare_concept_may_be_unlisted():
    targets = SplitConfig("rare", concepts=["umbrella", "swim", "snowy"]).held_out()
    assert [target.pos for target in targets] == ["NOUN", "VERB", "ADJ"]


@pytest.mark.parametrize("name", ["black_a/b", "black_", "quickly_dog"])
def test_what_is_no_word_of_a_pair_is_refused(name):
    with pytest.raises(CaptioningError):
        CONCEPTS.pair(name)


def test_only_a_whole_published_group_takes_the_benchmarks_sets(tmp_path):
    def has_boys(concepts, names):
        return "boy" in next(p for p in concepts.pairs(names) if "man" in p.name[:3]).noun.forms

    group = CONCEPTS.group("1")
    assert has_boys(CONCEPTS, group[::-1]) and nikolaus.group_of(CONCEPTS.pairs(group)) == "1"
    assert not has_boys(CONCEPTS, group[1:]) and not has_boys(CONCEPTS, [*group, "red_ball"])
    assert "yellow" in SplitConfig("common", group=1).concept_sets().concept("orange").forms
    path = tmp_path / "concepts.yaml"
    path.write_text("built_in: true\nanimate: {goat: [billy]}\n")
    assert has_boys(Concepts(path), group)
    path.write_text("built_in: true\nanimate: {cat: [moggy]}\n")
    assert not has_boys(Concepts(path), group)


@pytest.mark.parametrize(
    ("reference", "confirms"), [("a guy", 1), ("a person", 1), ("a woman", 0), ("a boy", 0)]
)
def test_person_does_not_make_a_man_and_a_woman_synonyms(cached, reference, confirms):
    references = [f"{reference} rides a horse"]
    found = PairJudge(references, CONCEPTS, cached)(["a man rides a horse"], [references])
    assert found[PRECISION].statistics[0, 0] == confirms


def test_scores_show_the_words_that_counted(tmp_path, capsys):
    truths = {
        "1": ["two little puppies play", "a small dog plays", "a dog and a small ball"],
        "2": ["a tiny dog sleeps"],
        "3": ["a cat sleeps"],
    }
    results = {"1": ["small puppies play"], "2": ["a dog sleeps"], "3": ["a cat sleeps"]}
    found = captioning.score(results, truths, pairs="small_dog", metrics="recall")
    assert found["counted_words"]["small_dog"] == {
        "references": {
            "dog": {"dog": 2, "puppy": 1},
            "small": {"little": 1, "small": 1, "tiny": 1},
        },
        "captions": {"dog": {"puppy": 1}, "small": {"small": 1}},
    }
    assert found["word_uses"] == {"small_dog": {"dog": 2, "small": 1}}
    for name, values in (("r.json", truths), ("a.json", results)):
        (tmp_path / name).write_text(str(values).replace("'", '"'))
    files = [str(tmp_path / "a.json"), "--references", str(tmp_path / "r.json")]
    main(["score", *files, "--pairs", "small_dog", "--metrics", "recall"])
    assert "dog 2, puppy 1; little 1, small 1, tiny 1 | puppy 1; small 1" in capsys.readouterr().out
