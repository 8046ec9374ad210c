"""The rewriting composer's three edits, on drafts and chances that are written out."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toy import batch_of, make_images, make_model

from captioning.batches.vocabulary import SPECIAL, Vocabulary
from captioning.composers.rewriting.drafts import Draft, Edit, InventoryIndex
from captioning.composers.rewriting.evidence import Evidence
from captioning.composers.rewriting.inventory import CLASSES, RewritingInventory
from captioning.composers.rewriting.search import RewritingSearch
from captioning.decoding.beam import BeamSearch

NOUNS = {"dog": "dogs", "man": "men", "woman": "women", "ball": "balls", "shirt": "shirts"}
NOUNS["person"] = "persons"
MODIFIERS = {
    "verb": ["riding rides ride", "running runs run", "sitting sits"],
    "size": ["big", "little"],
    "other": ["old"],
    "colour": ["black", "brown", "white", "orange"],
}
TAGS = {
    "DET": "a an the",
    "NUM": "two",
    "PRON": "his",
    "ADP": "of in with on through",
    "AUX": "is are",
    "CCONJ": "and",
    "NOUN": "dog dogs man woman women person group ball shirt tennis grass bike bench",
    "VERB": "riding rides running runs sitting sits wearing plays",
    "ADJ": "big little old fluffy",
}
FORMS = [forms.split() for own in MODIFIERS.values() for forms in own]
WORDS = RewritingInventory(
    nouns=[list(forms) for forms in NOUNS.items()],
    modifiers=FORMS,
    classes=[CLASSES.index(kind) for kind, own in MODIFIERS.items() for _ in own],
    active=[True, True, True, False, False, True],
    leads=[0.1 if forms == ["white"] else 0.9 for forms in FORMS],
    tags={word: tag for tag, words in TAGS.items() for word in words.split()},
)


def edited(text, max_words=20, **sure):
    """`dog_black=0.6` is a binding's chance, and `woman=0.6` a subject's."""
    chances, subjects = np.zeros((len(NOUNS), len(FORMS))), np.zeros(len(NOUNS))
    for name, chance in sure.items():
        noun, _, modifier = name.partition("_")
        row = list(NOUNS).index(noun)
        if modifier:
            chances[row, [forms[0] for forms in FORMS].index(modifier)] = chance
        else:
            subjects[row] = chance
    draft = Draft(text.split(), InventoryIndex(WORDS), chances, subjects, threshold=0.3)
    draft.edit_subject()
    draft.edit_verb()
    draft.edit_adjectives(max_words)
    return draft


@pytest.mark.parametrize(
    ("text", "sure", "expected"),
    [
        ("a dog runs", {"dog_black": 0.29}, "a dog runs"),
        ("a dog runs", {"dog_black": 0.6}, "a black dog runs"),
        ("a brown dog runs", {"dog_black": 0.6}, "a black dog runs"),
        ("a white dog", {"dog_black": 0.6, "dog_white": 0.4}, "a black and white dog"),
        ("a brown and white dog", {"dog_black": 0.6, "dog_white": 0.4}, "a black and white dog"),
        ("a man with a dog", {"dog_black": 0.6}, "a man with a black dog"),
        ("a black dog", {"dog_black": 0.6, "dog_big": 0.4}, "a big black dog"),
        ("a little dog", {"dog_little": 0.5, "dog_old": 0.4}, "a little dog"),
        ("a fluffy dog", {"dog_big": 0.9}, "a fluffy dog"),
        ("a tennis ball", {"ball_orange": 0.5}, "an orange tennis ball"),
        ("an old man", {"man_big": 0.5}, "a big man"),
        ("a dog and a dog", {"dog_black": 0.6, "dog_white": 0.4}, "a dog and a black dog"),
        ("a black dog", {"dog_black": 0.6, "dog_orange": 0.5}, "a black dog"),
        ("a dog with a ball", {"ball_white": 0.6}, "a dog with a ball"),
        ("a dog with a ball", {"ball_white": 0.95}, "a dog with a white ball"),
        ("a man plays ball", {"ball_white": 0.9}, "a man plays ball"),
        ("a man is riding a bike", {"woman": 0.4, "man": 0.5}, "a man is riding a bike"),
        ("a man and a woman", {"woman": 0.9}, "a man and a woman"),
        ("two dogs", {"woman": 0.5, "dog": 0.4}, "two dogs"),
        ("a dog is running", {"dog_running": 0.9}, "a dog is running"),
    ],
)
def test_sure_words_are_put_in_place(text, sure, expected):
    draft = edited(text, **sure)
    assert " ".join(draft.said) == expected
    assert draft.ended
    assert bool(draft.edits) == (text != expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a woman is sitting on a bike", "a woman is riding"),
        ("a woman sits on a bike", "a woman rides"),
        ("a woman in a shirt on a bike", "a woman in a shirt riding"),
        ("a woman wearing a shirt sits on a bike", "a woman wearing a shirt rides"),
        ("a woman", "a woman riding"),
        ("a woman is old", "a woman is riding"),
        ("a group of women on a bench", "a group of women riding"),
    ],
)
def test_the_captioner_goes_on_from_a_new_verb(text, expected):
    draft = edited(text, woman_riding=0.5)
    assert (" ".join(draft.said), draft.ended) == (expected, False)


@pytest.mark.parametrize(
    ("text", "sure"),
    [
        ("a man rides his bike", {"woman": 0.5, "man": 0.4}),
        ("two dogs", {"woman": 0.7, "dog": 0.3}),
        ("a person sits", {"woman": 0.35, "person": 0.6}),
    ],
)
def test_the_captioner_goes_on_from_a_new_subject(text, sure):
    draft = edited(text, **sure)
    assert (draft.said, draft.ended) == (["a", "woman"], False)


def test_no_prior_of_a_modifier_on_a_noun_reads_that_pairs_own_count():
    evidence = Evidence(WORDS, 4, 0, [""])
    counts = torch.randint(1, 30, evidence.counts.shape, generator=torch.manual_seed(0)).float()
    evidence.named += 200
    without, black = counts.clone(), FORMS.index(["black"])
    without[0, black] = 0
    seen, unseen = evidence.priors(counts), evidence.priors(without)
    torch.testing.assert_close(seen[:, 0, black], unseen[:, 0, black])
    assert (seen[:2, 1, black] > unseen[:2, 1, black]).all()


def test_an_edit_names_its_evidence_and_what_it_replaced():
    assert edited("a brown dog", dog_black=0.6, dog_brown=0.1).edits == [
        Edit("black", "dog", 0.6, (("brown", 0.1),))
    ]


def test_a_caption_never_grows_past_its_limit():
    draft = edited("a dog runs", max_words=3, dog_black=0.9)
    assert (len(draft.said), draft.edits) == (3, [])


@torch.no_grad()
def test_a_cut_draft_is_finished_and_a_whole_one_is_kept():
    vocabulary = Vocabulary([*SPECIAL, *"a b c d e f g h".split()])
    rewriting = SimpleNamespace(vocabulary=vocabulary, search=BeamSearch(make_model("updown")))
    given = [("a b c d", True), ("e f", False), ("g", True)]
    drafts = [SimpleNamespace(said=text.split(), ended=ended) for text, ended in given]
    RewritingSearch._finish(rewriting, batch_of(make_images()), drafts, 2, 6)
    whole, cut, short = (draft.said for draft in drafts)
    assert (whole, cut[:2], short) == (["a", "b", "c", "d"], ["e", "f"], ["g"])
    assert all(draft.ended for draft in drafts)
