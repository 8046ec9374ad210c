"""Training to compose, on pictures that are a colour's vector plus a noun's. No dog is black."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toy import VARIANTS, WIDTH, build, make_corpus, make_store

from captioning.base.errors import CaptioningError
from captioning.batches.loader import Loader
from captioning.batches.packing import pack
from captioning.batches.vocabulary import SPECIAL, START, Vocabulary
from captioning.composers.recombining.content_words import ContentWords
from captioning.composers.recombining.objective import RecombinedCrossEntropy
from captioning.composers.recombining.swaps import Swaps, coloured_nouns
from captioning.decoding.beam import BeamSearch
from captioning.decoding.decode import decode
from captioning.language.stored_parses import Tag, Trees
from captioning.language.tree import ROOT, Token
from captioning.models.base import NetworkConfig
from captioning.models.checkpoint import read_model, write_model
from captioning.training.config import ComposeConfig, TrainConfig
from captioning.training.trainer import train

COLOURS, NOUNS = ("black", "white", "brown"), ("dog", "cat", "horse")
PAIRS = [(colour, noun) for colour in COLOURS for noun in NOUNS]
SHOWN = PAIRS[1:] * 12 + PAIRS[:1] * 4
TRAIN, UNSEEN = np.arange(len(SHOWN) - 4), np.arange(len(SHOWN) - 4, len(SHOWN))


def tags_of(**words):
    return {w: Tag(w, pos, 30) for pos, own in words.items() for w in own}


TAGS = tags_of(ADJ=COLOURS, NOUN=NOUNS, VERB=["runs"], DET=["a"])


def parse_of(colour, noun):
    words = ["a", colour, noun, "runs"]
    return [Token(word, word, TAGS[word].pos, ROOT, "", place) for place, word in enumerate(words)]


@pytest.fixture
def loader(tmp_path, monkeypatch):
    monkeypatch.setattr(Trees, "__init__", lambda self, path: None)
    monkeypatch.setattr(Trees, "tags", lambda self, rows: TAGS)
    monkeypatch.setattr(Trees, "parses", lambda self, rows: [parse_of(*SHOWN[row]) for row in rows])
    rng, looks = np.random.default_rng(0), dict(zip(COLOURS + NOUNS, np.eye(WIDTH), strict=True))
    features = [looks[c] + looks[n] + rng.normal(0, 0.05, (3, WIDTH)) for c, n in SHOWN]
    corpus = make_corpus([[f"a {colour} {noun} runs"] for colour, noun in SHOWN])
    prototypes = rng.integers(len(TRAIN), size=(len(SHOWN), 2))
    words = Vocabulary([*SPECIAL, *corpus.spellings])
    return Loader(make_store(tmp_path, features, 64), corpus, words, prototypes)


def fit(loader, name="updown", epochs=6, **settings):
    torch.manual_seed(0)
    config = TrainConfig(epochs, 8, learning_rate=0.02, compose=ComposeConfig(), **settings)
    model = build(name, NetworkConfig(16, 24, 8, 0), len(loader.vocabulary))
    objective = RecombinedCrossEntropy(model, loader, TRAIN, config, None)
    return model, train(objective, TRAIN, None, config, 0)


def said(model, loader, images):
    beams = decode(BeamSearch(model), loader, images, 3, 6, 1)
    return [" ".join(loader.vocabulary.decode(beam[0].words)) for beam in beams]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["updown", "analogy", "butr", "modules", "transformer"])
def test_the_plain_beam_search_says_the_unseen_pair_and_only_where_it_is_shown(loader, name):
    model, _ = fit(loader, name)
    assert said(model, loader, UNSEEN) == ["a black dog runs"] * 4
    assert said(model, loader, TRAIN[:8]) == [f"a {c} {n} runs" for c, n in PAIRS[1:]]


def test_the_predictor_expects_black_of_a_black_dog(loader):
    predictor = fit(loader, epochs=1)[0].word_predictor
    shares = dict(zip(predictor.words, predictor(loader.images(UNSEEN)).mean(0), strict=True))
    assert {word for word, share in shares.items() if share > 0.5} == {"black", "dog", "runs"}


def test_training_and_decoding_add_the_same_term_and_a_word_is_spent_once_said(loader):
    predictor = fit(loader, epochs=1)[0].word_predictor
    shares = predictor(loader.images(UNSEEN[:1]))
    words = loader.vocabulary.encode("a black dog runs".split())
    packed = predictor.packed_bias(shares, pack([words], [0], 1).captions)
    steps = [predictor.bias(shares, torch.tensor([[START, *words[:n]]]))[0] for n in range(4)]
    assert packed.allclose(torch.stack(steps))
    assert packed[1, words[1]] > 0 > packed[2, words[1]]
    assert not packed[:, words[0]].any()


def test_a_checkpoint_keeps_the_predictor_and_the_weights_of_earlier_steps(loader, tmp_path):
    model, done = fit(loader, epochs=2, keep_steps=[12])
    write_model(path := tmp_path / "model.safetensors", model, "updown", {}, done.kept)
    cpu, first = torch.device("cpu"), fit(loader, epochs=1)[0]
    for step, expected in ((None, model), (12, first)):
        found = read_model(path, cpu, step=step).state_dict()
        assert found.keys() == expected.state_dict().keys()
        assert all(found[name].equal(x) for name, x in expected.state_dict().items())
    with pytest.raises(CaptioningError, match="beyond the 12 steps that training takes"):
        fit(loader, epochs=1, keep_steps=[13])


def test_every_variant_of_every_model_takes_the_term(loader):
    images, config = TRAIN[:8], TrainConfig(compose=ComposeConfig())
    for name in VARIANTS.keys() - {"prior"}:
        model = build(name, NetworkConfig(16, 24, 8, 0), len(loader.vocabulary))
        seen, captions = RecombinedCrossEntropy(model, loader, TRAIN, config, None).load(
            images, np.random.default_rng(0)
        )
        with_term = model.loss(seen, captions)
        captions.bias.zero_()
        assert model.loss(seen, captions) > with_term + 0.1, name


def test_a_swap_changes_one_word_in_all_of_an_images_captions_and_mends_the_grammar():
    tags = tags_of(ADJ=["red", "orange"], NOUN=["man", "woman", "shirt", "hat"])
    texts = ["a man in his red hat", "a woman in her orange hat", "a red shirt", "an orange shirt"]
    coloured = [(colour, noun) for colour in ("red", "orange") for noun in ("hat", "shirt")]
    swaps = Swaps(tags, [text.split() for text in texts * 5], coloured * 5)
    rng = np.random.default_rng(0)
    own = ["a man and his dog".split(), "the man has a red shirt".split()]
    assert {tuple(map(" ".join, swaps(own, [("red", "shirt")], rng))) for _ in range(100)} == {
        ("a man and his dog", "the man has a red shirt"),
        ("a woman and her dog", "the woman has a red shirt"),
        ("a man and his dog", "the man has an orange shirt"),
    }


def test_a_noun_borrows_the_colours_of_its_like_and_gains_nothing_by_lacking_one():
    tags = tags_of(ADJ=[*COLOURS, "green", "blue"], NOUN=[*NOUNS, "shirt"])
    texts = [*PAIRS[1:], ("green", "shirt"), ("blue", "shirt"), ("white", "shirt")] * 30

    def taste(coloured):
        choice = Swaps(tags, [], coloured).colour_chances["dog"]
        return Counter(dict(zip(*choice, strict=True)))

    without = taste(texts)
    assert without["black"] > 100 * without["green"]
    assert taste(texts + PAIRS[:1] * 30)["black"] >= without["black"]


def test_a_colour_is_swapped_as_the_colour_of_its_own_noun(parser):
    captions = [
        ["a white bowl of soup", "a black dog collar"],
        ["A boy in a red t-shirt. His cat is brown. Dogs run."],
    ]
    parses = list(parser(text for own in captions for text in own))
    trees = SimpleNamespace(parses=lambda rows: [parses[row] for row in rows])
    assert coloured_nouns(trees, make_corpus(captions), np.arange(2)) == {
        0: [("white", "bowl"), ("black", "collar")],
        1: [("red", "shirt"), ("brown", "cat")],
    }


def test_too_few_words_are_named():
    with pytest.raises(CaptioningError, match=r"lower train\.compose\.min_count"):
        ContentWords.of(TAGS, ComposeConfig(min_count=31))
