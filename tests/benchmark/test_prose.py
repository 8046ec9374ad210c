"""Matching a chat model's answers."""

import copy
import json
import re

import pytest

import captioning
from captioning.benchmark.concepts import Concepts
from captioning.benchmark.matching import Matcher
from captioning.benchmark.prose.pairs import find_pairs
from captioning.benchmark.prose.sentences import sentences
from captioning.cli import main
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.scoring import Scorer
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.tree import Token

NAMES = "black_dog big_dog small_dog black_cat red_bus child_hold woman_ride man_jump woman_sit"
PAIRS = Concepts().pairs([*NAMES.split(), "black_man", "man_ride"])
SAYS = {
    "black_dog": [
        "a black dog",
        "The dog, which is black, runs.",
        "the dog, which is black",
        "a black-furred dog",
        "A black-and-white dog runs.",
        "A black-haired puppy sleeps.",
        "A dog lies there. It is black.",
        "A dog lies on the grass. It's mostly black, with white paws.",
        "The image shows a dog on a couch. It appears to be black in color.",
        "A man walks a dog. It is black.",
        "A dog plays in the snow. The animal is black.",
        "A dog runs. Its fur is black.",
        "A dog runs. It is wet. It has a shiny black coat.",
        "A dog with black and white fur.",
        "The dog's coat is black.",
        "The color of the dog is black.",
        "Two dogs play. One is black and the other is brown.",
        "Two dogs play. They are both black.",
        "A **black** dog and a _white_ cat.",
        "### Animals - **Dog**: black - **Cat**: white",
        "## Dog 1. **Color:** Black 2. **Action:** Running",
        "| Animal | Colour | |---|---| | dog | black |",
        "# A day out The dog is black",
        "The dog isn't brown, but black.",
        "The dog is black, not brown.",
        "The dog is not only black but also wet.",
        "There is no cat, but there is a black dog.",
        "A black dog with no collar.",
        "The black dog is not running.",
        "The man does not see the black dog.",
        "The dog is a black one.",
    ],
    "black_cat": [
        "A cat watches a dog. It is black.",
        "The dog is brown and the cat is black.",
        "There is no black dog, only a black cat.",
        "A dog runs. A cat sleeps. It is black.",
    ],
    "big_dog": ["The dog is large in size.", "A dog runs. It is a large breed."],
    "big_dog black_dog": ["The dog is big and black.", "A dog, large and black, lies there."],
    "red_bus": ["A bus waits at a stop. The vehicle is red.", "The bus is painted red."],
    "child_hold": ["A boy stands on a beach. He is holding a kite.", "A kite held by a child."],
    "woman_ride": [
        "A woman who appears to be riding a horse.",
        "A horse is ridden by a woman.",
        "a woman dressed in a black outfit, riding a horse",
        "a woman on a brown horse riding past a man",
        "A man waves while a woman smiles and rides by .",
        "A woman surfer in black rides a wave",
    ],
    "man_jump": ["A man is in the air, jumping over a fence.", "A man runs and jumps."],
    "woman_ride man_ride": [
        "A man and a woman ride bikes .",
        "a man in a hat and a woman in a dress riding on a horse",
    ],
    "woman_sit": [
        "A woman can be seen sitting on a bench.",
        "The woman is seated on a bench.",
        "A man and a woman are sitting on a bench.",
        "A group of women sitting on a bench.",
        "A man talks to a woman. She is sitting.",
    ],
    "": [
        "A woman does n't sit , and the dog is n't black .",
        "Two women on a carnival ride .",
        "no black dog",
        "There is no black dog in the picture.",
        "There are no black dogs or black cats.",
        "There isn't a black dog here.",
        "I don't see any black dogs.",
        "The image does not contain a black dog.",
        "A black dog is not visible.",
        "There is no sign of a black dog.",
        "Neither a black dog nor a black cat is there.",
        "A park without a black dog.",
        "It is a fox, not a black dog.",
        "A fox rather than a black dog.",
        "The dog is not black.",
        "The dog isn't black.",
        "The dog is neither black nor big.",
        "The dog does not appear to be black.",
        "The dog does not have black fur.",
        "None of the dogs is black.",
        "A dog lies there. It is not black.",
        "Is the dog black?",
        "A dog lies there. The sofa is black.",
        "A dog lies there. A sofa stands behind. It is black.",
        "A dog runs. It is a black and white photo.",
        "A dog with a black collar.",
        "A black-eyed dog.",
        "A short-haired dog with short fur.",
        "A man with a black coat and black hair.",
        "The sky is black. Dog owners wait.",
        "**Dog**: brown **Background**: black",
        "A large hot dog.",
        "A child held by a woman.",
        "A man is about to jump.",
        "The woman is no longer sitting.",
        "A man talks to a woman. He is sitting.",
    ],
}


@pytest.fixture(scope="module")
def matcher():
    found = Matcher(PAIRS, CachedParser(ParseConfig()))
    found(list(SAYS.values()))
    return found


@pytest.mark.parametrize(("text", "pairs"), [(t, pairs) for pairs in SAYS for t in SAYS[pairs]])
def test_what_prose_says(matcher, text, pairs):
    (said,) = matcher([[text]])
    assert {pair.name for pair, hit in zip(PAIRS, said, strict=True) if hit} == set(pairs.split())


LEMMA_PAIRS = {
    "a green purple black dog": "green+dog purple+dog black+dog",
    "The image shows two men riding older bikes.": "man-ride old+bike",
    "There is a dog that has been lying down, and it looks happy": "dog-lie happy+dog",
    "a smiling girl snowboarding past a dining table": "girl-smile girl-snowboard",
    "Several women in light blue shorts eat hot dogs .": "blue+shorts woman-eat",
    "a large passenger jet is being towed": "large+jet",
    "a man in a red tank top is about to jump": "red+top",
    "no black dog is running": "",
    "a young police officer stands as others watch": "young+officer officer-stand",
    "a table of food, including a cake sitting on a plate": "cake-sit",
    "a table topped with a cake sitting on a plate": "cake-sit",
    "a fridge with a box sitting on top": "box-sit",
    "a table with chairs sitting in a room": "table-sit",
    "a man in a jacket standing on the top of a hill": "man-stand",
    "a bedroom with a bed and a picture hanging on the wall": "picture-hang",
    "a street with cars and a train zooming by": "car-zoom train-zoom",
    "a modern glass and metal desk sitting in a room": "modern+desk desk-sit",
    "a cut in half sandwich sitting on a plate": "sandwich-sit",
    "a small black piece of luggage": "small+piece black+luggage",
    "a red long sleeve shirt": "red+shirt",
    "a yellow duck shaped boat": "yellow+boat",
    "the green bus drives past traffic lights": "green+bus bus-drive",
    "a boy in a dark-blue t-shirt lies down on a wood table": "blue+shirt boy-lie",
}


@pytest.mark.parametrize("text", LEMMA_PAIRS)
def test_every_pair_that_a_text_affirms(matcher, text):
    parses = [matcher.parser([part])[part] for part in sentences(text)]
    before = copy.deepcopy(parses)
    found = find_pairs(parses).lemmas
    written = {f"{word}+{noun}" if pos == "ADJ" else f"{noun}-{word}" for noun, word, pos in found}
    assert written == set(LEMMA_PAIRS[text].split())
    assert parses == before


SPELLINGS = [
    ("a boy in a red t-shirt", "shirt", "red", True),
    ("a boy in a red t-shirt", "t shirt", "red", True),
    ("boys in red T shirts", "t shirts", "red", True),
    ("a girl in a red long-sleeve-shirt", "shirt", "red", True),
    ("a brown German shepherd runs", "german shepherd", "brown", True),
    ("A German shepherd lies there. It is brown.", "german shepherd", "brown", True),
    ("a red fire-truck", "fire truck", "red", True),
    ("a red fire truck ladder", "fire truck", "red", False),
    ("a red pick up truck", "pick up truck", "red", True),
    ("a man in a white tank top", "tank top", "white", True),
    ("a brown bird of prey", "bird of prey", "brown", True),
    ("a large hot-dog", "hot dog", "large", True),
    ("a large hot-dog", "dog", "large", False),
    ("two large corn dogs", "dogs", "large", False),
    ("a large teddy-bear", "bear", "large", False),
    ("a large tug-of-war", "war", "large", False),
    ("a great dane", "great dane", "great", False),
    ("a dark-blue car", "car", "dark blue", True),
    ("the car is navy blue", "car", "navy blue", True),
    ("a jet-black horse", "horse", "black", True),
    ("a black-and-white cat", "cat", "black and white", True),
    ("a snow-covered hill", "hill", "snow covered", True),
    ("a snow covered hill", "hill", "snow covered", True),
    ("a three-year-old boy", "boy", "old", False),
    ("a three year old boy", "boy", "old", False),
    ("a white-water raft", "raft", "white", False),
    ("a wood table", "table", "wood", True),
    ("a table made of wood", "table", "wood", True),
    ("a table that is not made of wood", "table", "wood", False),
    ("a ginger cat", "cat", "ginger", True),
    ("the cat is ginger", "cat", "ginger", True),
    ("a cat with ginger fur", "cat", "ginger", True),
    ("a ginger and white cat", "cat", "ginger", True),
    ("a wood and metal bench", "bench", "wood", True),
    ("a wood burning stove", "stove", "wood", False),
    ("a wood dining table", "table", "wood", True),
    ("brown and cream colored dogs", "dogs", "brown", True),
    ("a folding chair", "chair", "folding", True),
    ("a dog is lying down", "dog", "lie down", True),
    ("a man rock-climbing", "man", "rock climbing", True),
]


@pytest.mark.parametrize(("text", "noun", "word", "said"), SPELLINGS)
def test_compounds_and_nouns_that_describe(matcher, text, noun, word, said):
    found = find_pairs(matcher.parser([part])[part] for part in sentences(text))
    pos = "VERB" if word in ("lie down", "rock climbing") else "ADJ"
    assert ((noun, word, pos) in found.spellings) == said
    assert not said or {(noun, "NOUN"), (word, pos)} <= found.words


def test_a_model_that_repeats_itself_is_read():
    words = ("a group of " * 1200 + "black dogs").split()
    parse = [Token(word, word, "NOUN", -1, "dep", place) for place, word in enumerate(words)]
    assert find_pairs([parse]).lemmas == {("dog", "black", "ADJ")}


def test_a_denied_concept_is_not_said(matcher):
    rare = Matcher([Concepts().concept("bus")], matcher.parser)
    assert rare([["There is no bus."], ["A road. A **bus** waits."]]).tolist() == [[0], [1]]


def test_sentences():
    text = "# Title\n- A [dog](http://a.b/c) of 2.5 kg, e.g. a pug.It isn't *big*; why? At 10:30."
    assert sentences(text) == [
        "Title",
        "A dog of 2.5 kg, e.g a pug.",
        "It is not big",
        "At 10:30.",
    ]


TRUTHS = {"1": ["a black dog"], "2": ["a white dog"]}
SAID = {"1": ["A dog lies there. It is black."], "2": ["There is no black dog."]}


def test_one_rule_reads_references_and_results_and_a_system_may_have_another():
    def net(matching, rules=None):
        scorer = Scorer(
            TRUTHS, PAIRS[:1], EvaluateConfig(["recall"], matching=matching), ParseConfig()
        )
        found = scorer({"a": SAID, "b": SAID}, rules=rules)
        return [(s.headline["net_recall@1"], s.details["matching"]) for s in found.values()]

    assert net(None) == net("prose") == [(1, "prose")] * 2
    assert net("benchmark", {"b": "prose"}) == [(-1, "benchmark"), (1, "prose")]
    references = Scorer(SAID, PAIRS[:1], EvaluateConfig(["recall"]), ParseConfig()).panel(SAID)
    assert references.present.tolist() == [[True], [False]]


def test_the_option_and_the_length():
    said, truths = (
        [{"image_id": i, "caption": texts[0]} for i, texts in given.items()]
        for given in (SAID, TRUTHS)
    )
    options = {"pairs": "black_dog", "metrics": "recall"}
    assert captioning.score(said, truths, matching="benchmark", **options)["R@1"] == 0
    assert captioning.score(said, truths, group=2, metrics="recall")["matching"] == "benchmark"
    found = captioning.score(said, truths, **options)
    assert (found["R@1"], found["mean_length"]) == (1, 6)
    with pytest.raises(captioning.CaptioningError, match="matching"):
        captioning.score(said, truths, matching="poetry", **options)


@pytest.mark.parametrize("matching", ["benchmark", "prose"])
def test_500_words_are_scored_and_their_length_is_shown(matching, tmp_path, capsys):
    long = "The sky is wide and very blue. " * 71 + "A black dog."
    for name, given in (("r.json", {"1": [long], "2": ["A dog. " * 250]}), ("t.json", TRUTHS)):
        (tmp_path / name).write_text(json.dumps(given))
    files = [str(tmp_path / "r.json"), "--references", str(tmp_path / "t.json")]
    main(["score", *files, "--pairs=black_dog", "--metrics=cider,recall", "--matching", matching])
    shown = capsys.readouterr()
    assert re.search(r"net_recall@1 +\| +100.0 ", shown.out)
    assert re.search(r"mean length +\| +500.0 words", shown.out)
    assert ("--matching prose" in shown.err) == (matching == "benchmark")
    assert ("by the benchmark's rule" in shown.out) == (matching == "benchmark")
