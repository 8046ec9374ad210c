"""The search `mbr`: its samples, and each term of its choice."""

from collections import Counter

import numpy as np
import pytest
import torch
from pycocoevalcap.cider.cider import Cider as OfficialCider
from toy import VARIANTS, batch_of, make_images, make_model

from captioning.base.errors import CaptioningError
from captioning.batches.packing import pack
from captioning.batches.vocabulary import END, SPECIAL
from captioning.benchmark.prose.pairs import WordPair
from captioning.composers.choosing.choice import Chooser
from captioning.composers.choosing.config import MbrConfig
from captioning.composers.choosing.frequencies import Frequencies
from captioning.composers.choosing.search import ChoosingSearch
from captioning.decoding.beam import BeamSearch, ban
from captioning.decoding.epsilon import epsilon_samples
from captioning.decoding.rules import Rules
from captioning.systems.config import SystemConfig

TRAINING = [
    ["a brown dog runs on the grass", "a brown dog runs on the sand"],
    ["a white cat sits on the grass", "a white cat sits on the sand"],
    ["two men ride bikes", "two men ride horses"],
    ["a red bus waits", "a blue bus waits"],
]
PLAIN, BLACK = "a dog runs on the grass", "a black dog runs on the grass"


@pytest.fixture(scope="module")
def frequencies(parser, tmp_path_factory):
    texts, path = [text for own in TRAINING for text in own], tmp_path_factory.mktemp("f") / "f"
    Frequencies.count([t.split() for t in texts], np.full(4, 2), parser(texts)).write(path)
    return Frequencies.read(path)


def test_similarities_are_ciders_with_the_end_as_a_word(frequencies):
    references = {i: [f"{text} end" for text in own] for i, own in enumerate(TRAINING)}
    said = [PLAIN, BLACK, "two men ride bikes", "a bus"]
    _, expected = OfficialCider().compute_score(
        references, {i: [f"{text} end"] for i, text in enumerate(said)}
    )
    found = [
        frequencies.similarities([text, *own])[0, 1:].mean()
        for text, own in zip(said, TRAINING, strict=True)
    ]
    assert found == pytest.approx(expected)


def test_an_unseen_pair_is_no_novelty_but_broken_grammar_is(frequencies):
    texts = ["a black cat runs on the grass", "a brown dog runs on the", "a brown and runs"]
    assert frequencies.novelty(texts).tolist() == [0, 1, 3]
    assert not Frequencies.assumed().novelty(texts).any()


def test_pairs_are_found_without_a_parser_even_with_no_tags(frequencies):
    expected = {WordPair("dog", "black", "ADJ"), WordPair("dog", "run", "VERB")}
    for own in (frequencies, Frequencies.assumed()):
        assert own.pairs_in("Two black dogs are running on the grass.").lemmas == expected


def test_the_caption_that_most_samples_agree_with_beats_the_beam(frequencies):
    samples = ["a brown dog runs on the grass", "a brown dog runs on the sand", "a red bus waits"]
    ranked = Chooser(frequencies, MbrConfig()).rank(["two men ride bikes"], samples)
    assert ranked[0].startswith("a brown dog")
    assert sorted(ranked) == sorted([*samples, "two men ride bikes"])


def test_a_sample_does_not_vote_for_itself(frequencies):
    chooser = Chooser(frequencies, MbrConfig(pair_weight=0, novelty_cost=0))
    samples = ["a brown dog runs", "runs on the sand", "two men ride bikes"]
    assert chooser.rank([TRAINING[0][1]], samples)[0] == TRAINING[0][1]


@pytest.mark.parametrize(("chance", "best"), [(0.9, BLACK), (0.0, PLAIN)])
def test_the_pictures_evidence_decides_a_pair_that_some_samples_say(frequencies, chance, best):
    evidence = {WordPair("dog", "black", "ADJ"): chance}.get
    chooser = Chooser(frequencies, MbrConfig(pair_weight=8, novelty_cost=0))
    assert chooser.rank([], [PLAIN] * 7 + [BLACK] * 3, None, evidence)[0] == best


def test_likelihood_breaks_a_tie_and_no_samples_leave_the_beam(frequencies):
    chooser, texts = Chooser(frequencies, MbrConfig()), TRAINING[2]
    for scores in ([-1, -9], [-9, -1]):
        by_text = dict(zip(texts, scores, strict=True))
        assert by_text[chooser.rank([], texts, by_text)[0]] == -1
    assert chooser.rank(texts, []) == texts
    assert chooser.rank([], ["the", "on"]) == ["the", "on"]  # there is no pair at all


def drawn(model, images, samples=8, epsilon=0.02, max_words=12, **search):
    return epsilon_samples(
        BeamSearch(model, **search), batch_of(images), samples, epsilon, max_words
    )


def eager_to_end(variant="updown"):
    model = make_model(variant)
    model.output.bias.detach()[END] += 3
    return model


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "prior"])
def test_samples_depend_on_neither_the_batch_nor_the_random_state(variant):
    model, images = eager_to_end(variant), make_images()
    together, state = drawn(model, images), torch.get_rng_state()
    alone = [drawn(model, [image])[0] for image in images]
    assert any(together) and state.equal(torch.get_rng_state())
    for own, other in zip(together, alone, strict=True):
        assert [each.words for each in own] == [each.words for each in other]


def test_a_sample_has_its_log_probability_and_no_word_below_epsilon():
    model, images = eager_to_end(), make_images()[:1]
    (samples,) = drawn(model, images, 32, 0.1)
    assert len({tuple(each.words) for each in samples}) > 1
    for words, score, _ in samples:
        packed = pack([[*words, END]], [0], 1).captions
        logits = ban(model.predict(model.encode(batch_of(images)), packed).detach(), first=1)
        chances = logits.softmax(1)[range(len(logits)), packed.targets]
        assert chances.min() >= 0.1 and min(words) >= len(SPECIAL)
        assert score == pytest.approx(chances.log().sum().item(), abs=1e-4)


def test_first_words_are_drawn_in_proportion_to_their_probabilities():
    model, images = make_model("updown"), make_images()[:1]
    model.output.bias.detach()[END] += 50  # every caption has one word
    counts = Counter(each.words[0] for each in drawn(model, images, 200, 0)[0])
    logits = model.predict(model.encode(batch_of(images)), pack([[END]], [0], 1).captions)
    expected = 200 * ban(logits.detach(), first=1).softmax(1)[0]
    assert [counts[word] for word in range(11)] == pytest.approx(expected.tolist(), abs=1)


def test_samples_follow_the_rules_and_unfinished_ones_are_dropped():
    model, images = eager_to_end(), make_images()
    samples = [each for own in drawn(model, images, rules=Rules(min_words=3)) for each in own]
    assert samples and all(len(each.words) >= 3 for each in samples)
    assert drawn(model, images, max_words=2, rules=Rules(min_words=3)) == [[], [], []]


def test_the_search_returns_distinct_captions_from_the_beam_and_the_samples():
    model, images = eager_to_end(), make_images()
    chooser = Chooser(Frequencies.assumed(), MbrConfig(samples=8))
    search = ChoosingSearch(BeamSearch(model), chooser, None, str)
    beams = BeamSearch(model)(batch_of(images), 2, 12)
    found = search(batch_of(images), 2, 12, 99)
    for own, beam, samples in zip(found, beams, drawn(model, images), strict=True):
        assert sorted(str(h.words) for h in own) == sorted({str(h.words) for h in beam + samples})


def test_without_evidence_the_search_reads_only_the_training_captions():
    assert SystemConfig(search="mbr").helpers == {"frequencies", "evidence"}
    closed = SystemConfig(search="mbr", options={"evidence": 0})
    assert closed.helpers == {"frequencies"} and not closed.search_method.uses_text_evidence


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"samples": 10**6}}, "samples must be from 2 to 1,000"),
        ({"options": {"epsilon": 2}}, "epsilon"),
        ({"options": {"sample": 8}}, "sample"),
        ({"prior_weight": 0.3}, "takes no prior_weight"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(CaptioningError, match=message):
        SystemConfig(search="mbr", **settings).search_method  # noqa: B018
