import pytest
from hypothesis import given
from hypothesis import strategies as st

from captioning.base.errors import CaptioningError
from captioning.benchmark.benchmark_rule import benchmark_wordings
from captioning.benchmark.concepts import PUBLISHED, Concepts
from captioning.language.repair import repair
from captioning.language.scene_graph import scene_graph
from captioning.language.tokens import pieces, words
from captioning.language.tree import ROOT, Token
from captioning.language.universal import to_universal

CONCEPTS = Concepts(PUBLISHED)


def test_words_and_pieces():
    text = "A man’s dark-red T-shirt,\u2028isn't 3.5"
    assert words(text) == ["a", "man", "'s", "dark-red", "t-shirt", "isn't", "3.5"]
    assert pieces("Dark-red, hat") == [("dark", 0), ("-", 0), ("red", 0), (",", -1), ("hat", 1)]


@pytest.mark.parametrize(
    ("pair", "text"),
    [
        ("woman_ride", "a woman riding a horse"),
        ("ride_woman", "Two ladies rode their bikes."),
        ("woman_ride", "a girl who is riding a pony"),
        ("woman_ride", "a woman in a wet suit riding a wave"),
        ("woman_ride", "a little girl rides backwards in a cart"),
        ("man_eat", "MEN ARE EATING LUNCH"),
        ("woman_lie", "a female laying on a rug"),
        ("black_cat", "the kitten is black"),
        ("black_cat", "the cats are small and black"),
        ("black_cat", "a black brown and white cat near a window"),
        ("white_truck", "a white tow truck by the gate"),
        ("white_truck", "a red and white food truck"),
        ("red_bus", "a red double decker bus drives by a tower"),
        ("red_bus", "two red busses"),
        ("small_plane", "a smaller airplane"),
    ],
)
def test_captions_that_say_a_pair(parser, pair, text):
    assert benchmark_wordings(*parser([text]), CONCEPTS.pair(pair))


@pytest.mark.parametrize(
    ("pair", "text"),
    [
        ("black_cat", "a cat on a black couch"),
        ("black_cat", "a black dog and a cat"),
        ("woman_ride", "a woman watches a man riding a horse"),
        ("woman_ride", "a woman on a carnival ride"),
        ("horse_eat", "a man is eating near a horse"),
        ("man_eat", "a man is sitting and eating"),  # a conjoined verb does not count
        ("child_hold", "a child is held by a man"),  # nor does a passive subject
        ("red_bus", "a bus at a red light"),
    ],
)
def test_captions_that_do_not(parser, pair, text):
    assert not benchmark_wordings(*parser([text]), CONCEPTS.pair(pair))


def test_the_benchmarks_oddities_are_kept():
    assert {"minibus", "trolley"} <= CONCEPTS.concept("plane").forms
    assert "boys" in CONCEPTS.concept("man").forms & CONCEPTS.concept("child").forms
    assert not {"seaplane", "air plane"} & CONCEPTS.concept("plane").forms


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["blak_cat"], "did you mean black"),
        (["cat_dog"], "one noun"),
        (["cat"], "two concepts"),
        (["man_eat", "eat_man"], "same pair"),
    ],
)
def test_bad_pairs_are_named(names, message):
    with pytest.raises(CaptioningError, match=message):
        CONCEPTS.pairs(names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the bus is red", "det nsubj cop root"),
        ("a dog is in the water", "det nsubj cop case det root"),
        ("there is a dog on a bed", "expl root det nsubj case det nmod"),
        ("a man throws a ball to a dog", "det nsubj root det obj case det obl"),
        ("a cat that is sleeping", "det root nsubj aux acl:relcl"),
    ],
)
def test_spacy_gives_universal_dependencies(parser, text, expected):
    (parse,) = parser([text])
    assert " ".join(token.dep for token in parse) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Two black dogs are running on the beach.",
            "dog|dog two|dog black|dog run on beach|beach",
        ),
        ("a woman riding a horse", "woman|woman ride horse|horse"),
        ("a couple of cats on top of a table", "cat|table|cat on top of table"),
        ("the bus is red and white", "bus|bus red|bus white"),
        ("a boy and a girl are smiling", "boy|girl|boy smile|girl smile"),
        (
            "a man holds his tennis racket",
            "man|racket|racket tennis|man hold racket|man have racket",
        ),
    ],
)
def test_scene_graphs(parser, text, expected):
    assert {" ".join(fact) for fact in scene_graph(*parser([text])).facts} == set(
        expected.split("|")
    )


def test_entities_are_the_content_words(parser):
    (parse,) = parser(["two black dogs are running on the beach"])
    assert [parse[i].lemma for i in scene_graph(parse).entities] == [
        "two",
        "black",
        "dog",
        "run",
        "beach",
    ]


def test_each_caption_gets_one_tree(parser):
    parses = list(parser(["a dog. a cat", "", " ", "?", "a bus"]))
    assert [len(parse) for parse in parses] == [5, 0, 0, 1, 2]
    assert [sum(token.head == ROOT for token in parse) for parse in parses] == [1, 0, 0, 1, 1]


TEXTS = "a the and , of in is be red white woman dogs rides riding top couple his wearing".split()
TAGS = "NOUN NOUN ADJ VERB ADP AUX DET PRON".split()
LABELS = (
    "prep pobj pcomp acomp attr conj cc amod compound nmod acl nsubj dobj expl poss advmod".split()
)


@given(st.randoms(use_true_random=True))
def test_any_tree_stays_a_tree_and_gives_a_graph(rng):
    for _ in range(100):
        order = rng.sample(range(size := rng.randint(1, 9)), size)
        heads = {
            index: rng.choice(order[:place]) if place else ROOT for place, index in enumerate(order)
        }
        parse = [
            Token(
                text := rng.choice(TEXTS),
                text,
                rng.choice(TAGS),
                heads[i],
                "ROOT" if heads[i] == ROOT else rng.choice(LABELS),
                i,
            )
            for i in range(size)
        ]
        to_universal(parse)
        repair(parse)
        reached = {ROOT}
        for _ in parse:
            reached |= {index for index, token in enumerate(parse) if token.head in reached}
        assert len(reached) == size + 1
        assert sum(token.head == ROOT for token in parse) == 1
        assert all(1 <= len(fact) <= 3 for fact in scene_graph(parse).facts)
