"""Descriptions: the limits that follow their length, their full stops, and the search for them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from toy import build, make_loader

from captioning.base.errors import CaptioningError
from captioning.batches.corpus import Corpus, Ragged
from captioning.batches.lengths import decoding_limit, training_limit
from captioning.batches.sentences import as_learned, join_words, split_words
from captioning.batches.vocabulary import END
from captioning.decoding.beam import BeamSearch
from captioning.decoding.rules import NO_RULES, Rules
from captioning.evaluation.cider import SIGMA, Cider, length_tolerance
from captioning.experiment.cuts import Cut
from captioning.experiment.plan import Plan
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.stored_parses import write_parses
from captioning.models.base import NetworkConfig
from captioning.reporting.cuts import cuts_note
from captioning.store.layout import PARAMS
from captioning.systems.config import DecodeConfig
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.graphs import GraphedCrossEntropy
from captioning.training.objectives import CrossEntropy, SelfCritical
from captioning.training.trainer import Validation
from captioning.workspace.old_limits import lift_old_limits
from captioning.workspace.params_file import edit_params, load_params, set_keys, write_params
from captioning.workspace.profiles import load_profile
from captioning.workspace.stage_settings import _without_defaults

FOLLOWING = TrainConfig(max_words=None, validation_max_words=None)
TRAIN = np.arange(2)


@pytest.fixture
def loader(tmp_path):
    """Two training descriptions of 40 and 60 words, and a test description of 150."""
    texts = (" ".join(f"w{place % 9}" for place in range(count)) for count in (40, 60, 150))
    return make_loader(tmp_path, [[text] for text in texts])


@pytest.fixture
def model(loader):
    torch.manual_seed(0)
    return build("updown", NetworkConfig(16, 24, 8, 0), len(loader.vocabulary))


def test_the_limits_leave_99_of_100_captions_whole_and_are_never_below_the_papers():
    lengths = np.r_[np.arange(42, 141), 5000]
    assert (training_limit(lengths), decoding_limit(lengths)) == (140, 175)
    assert DecodeConfig().fitted(np.array([5, 9])) == DecodeConfig("test", 20, 5, 500, 0, 0)


def test_descriptions_are_learned_whole_and_no_test_caption_decides_a_limit(loader, model):
    rng = np.random.default_rng(0)
    for kind in (CrossEntropy, GraphedCrossEntropy):
        targets = kind(model, loader, TRAIN, FOLLOWING).load(TRAIN, rng).captions.targets
        assert (targets >= 0).sum() == 40 + 60 + 2 and (targets == END).sum() == 2
    validation = Validation(loader, np.array([2]), FOLLOWING, TRAIN)
    assert (validation.max_words, validation.rules) == (75, Rules(50, 4))
    assert SelfCritical(model, loader, TRAIN, SelfCriticalConfig(), FOLLOWING).max_words == 75


def test_a_given_number_is_kept(loader, model):
    objective = CrossEntropy(model, loader, TRAIN, replace(FOLLOWING, max_words=16))
    assert len(objective.load(TRAIN, np.random.default_rng(0)).captions.targets) == 32
    lengths = loader.lengths(TRAIN)
    assert DecodeConfig(max_words=20).fitted(lengths).rules == NO_RULES
    assert DecodeConfig(max_words=40, no_repeat=0).fitted(lengths).rules == Rules(32, 0)
    assert DecodeConfig(min_words=100).fitted(lengths).limit == 125
    with pytest.raises(CaptioningError, match="min_words must be below max_words"):
        DecodeConfig(max_words=20, min_words=20)


@pytest.mark.parametrize("prune", [True, False])
def test_the_search_writes_a_description_that_ends_and_does_not_loop(loader, model, prune):
    model.output.bias.detach()[END] += 5
    images = loader.images(TRAIN)
    assert len(BeamSearch(model, prune)(images, 3, 75)[0][0].words) == 1
    for beam in BeamSearch(model, prune, rules=Rules(50, 4))(images, 3, 75):
        for words, *_ in beam:
            runs = [tuple(words[start : start + 4]) for start in range(len(words) - 3)]
            assert 50 <= len(words) < 75 and len(set(runs)) == len(runs)


def test_the_rules_leave_a_caption_where_every_word_would_break_them(loader, model):
    beams = BeamSearch(model, rules=Rules(50, 1))(loader.images(TRAIN), 2, 75)
    assert all(beams)


def test_validation_rewards_a_good_description_of_another_length():
    references, said = Ragged.of([range(100), range(100, 200)]), Ragged.of([range(80)])
    sigmas = SIGMA, length_tolerance(references.lengths, 125)
    usual, wide = (Cider(references, np.ones(2, int), s)(said, np.zeros(1, int))[0] for s in sigmas)
    assert usual < 0.1 and wide > 8
    assert length_tolerance(np.array([9, 12, 20]), 25) == SIGMA


def test_captions_of_several_sentences_keep_their_full_stops(tmp_path):
    texts = ["A t-shirt, 2.5 feet wide. It is red!! Is it new", "... A dog runs.", "A cat."]
    write_parses(tmp_path, texts, np.arange(3), Parser(ParseConfig("spacy")))
    corpus = Corpus.read(tmp_path / "words.parquet")
    learned = list(as_learned(tmp_path, corpus, np.arange(1)).spelled(range(3)))
    written = ["a t-shirt 2.5 feet wide. it is red. is it new.", "a dog runs.", "a cat."]
    assert list(map(join_words, learned)) == written
    assert list(map(split_words, written)) == learned
    assert as_learned(tmp_path, corpus, np.arange(3)) is corpus


def test_a_stage_that_ran_under_the_old_default_is_stale_unless_that_is_spelled_out():
    def stored(**limits):
        params = load_profile("demo")
        del params["train"]["max_words"], params["train"]["validation_max_words"]
        params["train"].update(limits)
        train = _without_defaults(Plan(params).of_kind("train")[0])["train"]
        return {key: value for key, value in train.items() if key.endswith("max_words")}

    assert stored() == {"max_words": None, "validation_max_words": None}
    assert stored(max_words=16, validation_max_words=20) == {}


def test_an_update_lifts_the_limits_of_an_earlier_release_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = load_profile("flickr8k")
    params["decode"] = {"max_words": 20}
    set_keys(params, {"train.max_words": 16, "train.validation_max_words": 30})
    write_params(PARAMS, params)
    assert not lift_old_limits()
    edit_params(PARAMS, {"prepare.dataset": "own"})
    assert "Set train.max_words, decode.max_words to null" in lift_old_limits()[0]
    train = load_params(PARAMS)["train"]
    assert (train["max_words"], train["validation_max_words"]) == (None, 30)
    edit_params(PARAMS, {"train.max_words": 16})
    assert not lift_old_limits()


def test_the_report_counts_what_was_cut():
    training, whole = Cut(16, 590, 600), Cut.in_decoding(20, [5, 19])
    cuts = {("one", "a"): (training, whole), ("one", "b"): (training, Cut(20, 1, 50))}
    assert cuts_note(cuts) == (
        "**Length.** In training, 590 of 600 captions (98.3%) were truncated at 16 tokens. With "
        "`train.max_words: null`, the limit is set from the lengths of the training captions. In "
        "decoding, 1 of 50 captions (2.0%) were truncated at 20 tokens for `b` on the split `one`, and "
        "no other system had a larger share."
    )
    assert cuts_note({("one", "a"): (training, whole)}).endswith("no caption was truncated.")
    assert Cut.in_decoding(20, [5, 19, 20]).cut == 1
