import math

import numpy as np
import pytest
import torch
from toy import VARIANTS, batch_of, gradients, make_images, make_model

from captioning.base.errors import CaptioningError
from captioning.batches.packing import ImageBatch, pack
from captioning.batches.vocabulary import END, SPECIAL, Vocabulary
from captioning.decoding.trace import trace
from captioning.language.stored_parses import write_parses
from captioning.language.vectors import read_glove, word_vectors
from captioning.language.word_lists import word_lists
from captioning.models.base import NetworkConfig
from captioning.models.module_parts import ObjectDetector, one_hot_loss
from captioning.models.modules import Modules, ModulesOptions
from captioning.models.plain import modules as plain_modules
from captioning.training.lexical import choose_lists, load_vectors

TARGETS, OWNERS = [[4, 3, 7, END], [8, END], [5, 6, 10, 9, END], [7, END]], [0, 0, 1, 2]


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name.startswith("modules")])
def test_the_loss_and_its_gradients_are_those_of_section_3_4(variant):
    model, images = make_model(variant), make_images()
    said = [
        {w for t, owner in zip(TARGETS, OWNERS, strict=True) if owner == i for w in t}
        for i in range(3)
    ]
    each = [
        plain_modules.loss(model, images[i][0], t, said[i])
        for i, t in zip(OWNERS, TARGETS, strict=True)
    ]
    loss, expected = model.loss(batch_of(images), pack(TARGETS, OWNERS, 3)[0]), sum(each) / 13
    torch.testing.assert_close(loss, expected, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(
        gradients(model, loss), gradients(model, expected), atol=2e-4, rtol=2e-3
    )


def test_stacked_noisy_or_by_hand_and_far_from_zero():
    detector = ObjectDetector([3, 4], width=2, hidden=1, stacked=True)
    for parameter in detector.parameters():
        torch.nn.init.zeros_(parameter)
    detector.regions.bias.detach()[1] = 200
    images = ImageBatch(torch.randn(1, 3, 2), torch.tensor([[True, True, False]]))
    absent = detector(images, torch.zeros(1, 2))
    assert absent[:, 0, 0].exp().tolist() == pytest.approx([1 / 4, 1 / 2])
    # Object 3 is there, and 4 is not, though its detector is sure of it.
    loss = detector.loss(absent, pack([[3, END]], [0], 1)[0], vocabulary=5)
    assert loss.item() == pytest.approx(-math.log(3 / 4) + 400 + 2 * math.log(2))


def test_the_binary_cross_entropy_has_the_usual_signs():
    loss = one_hot_loss(torch.tensor([0.5, 0.3, 0.2]).log(), torch.tensor([True, False, False]))
    assert loss.item() == pytest.approx(-math.log(0.5 * 0.7 * 0.8))


def test_detectors_freeze_after_their_epochs_and_given_vectors_never_learn():
    options = ModulesOptions(vectors="glove")
    model = Modules(NetworkConfig(5, 7, 4, 0), 11, 6, options, {"object": [3], "colour": [4, 5]})
    for epoch, frozen in ((4, {"embedding"}), (5, {"embedding", "detector"})):
        model.zero_grad()
        model.begin_epoch(epoch)
        model.backward(batch_of(make_images()), pack(TARGETS, OWNERS, 3)[0])
        assert {n.split(".")[0] for n, p in model.named_parameters() if p.grad is None} == frozen


def test_a_trace_has_the_attention_over_modules_or_pairs():
    model, images = make_model("modules"), make_images()[:1]
    found = trace(model, batch_of(images), [4, 3])
    steps = plain_modules.run(model, images[0][0], [4])
    expected = torch.stack([step.composition.attention for step in steps])
    assert list(found.modules) == ["colour", "count", "initial estimate"]
    torch.testing.assert_close(torch.tensor(np.stack(list(found.modules.values()), 1)), expected)

    found, (first, second) = trace(make_model("analogy"), batch_of(images), [4, 3]), images[0][1]
    assert sorted(found.pairs) == sorted([(0, first[1][1]), (0, first[1][2]), (1, second[1][0])])
    assert found.pair_weights.sum(1) == pytest.approx([1, 1])
    assert found.regions.shape == (2, 3)


def test_word_lists_come_from_the_training_captions_and_the_user(tmp_path, parser):
    texts = [
        "Two big dogs are running under a red wooden bridge.",
        "A red dog is running.",
        "A blue cat.",
    ]
    write_parses(tmp_path, texts, np.arange(3), parser)
    words = "two big dogs dog are is running under a red wooden blue cat".split()
    derived = word_lists(tmp_path, np.array([0, 1]), words)
    assert derived == {
        "object": ["dog", "dogs"],
        "colour": ["red"],
        "count": ["two"],
        "size": ["big"],
        "spatial": ["under"],
        "semantic": ["running"],
    }
    vocabulary, own = Vocabulary([*SPECIAL, *words]), {"look": ["Wooden", "red", "plaid"]}
    options = ModulesOptions(attributes=["colour", "count"], word_lists=own, object_words=1)
    lists = {
        name: vocabulary.decode(ids)
        for name, ids in choose_lists(derived, options, vocabulary).items()
    }
    assert lists == {"object": ["dog"], "count": ["two"], "look": ["wooden", "red"]}
    with pytest.raises(CaptioningError, match=r"word_lists\.look has no word"):
        choose_lists(derived, ModulesOptions(word_lists={"look": ["plaid"]}), vocabulary)


@pytest.mark.parametrize(
    "text",
    ["dog 1 2\nthe 3 4\ncat 5 6\n", "\ufeff3 2\r\n\r\nDOG\t1\t2\r\nCat 0 0\r\ncat 5 6 \r\nCAT 0 0"],
)
def test_glove_vectors_fill_the_embedding(tmp_path, text):
    path, embedding = tmp_path / "vectors.txt", torch.nn.Embedding(6, 2)
    path.write_bytes(text.encode())
    before = embedding.weight.tolist()
    options = ModulesOptions(vectors="glove", vectors_from=str(path))
    load_vectors(embedding, options, Vocabulary([*SPECIAL, "cat", "yak", "dog"]))
    assert embedding.weight.tolist() == [*before[:3], [5, 6], before[4], [1, 2]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a 1 2\ndog 1 2 3", "line 2 has 3 numbers; network.embedding is 2"),
        (b"dog 1 x", "line 1: could not convert"),
        (b"dog 1 nan", "line 1: a number is not finite"),
        (b"PK\x03\x04\xff", "not UTF-8"),
    ],
)
def test_a_bad_vector_file_is_named(tmp_path, data, message):
    (tmp_path / "v.txt").write_bytes(data)
    with pytest.raises(CaptioningError, match=message):
        read_glove(tmp_path / "v.txt", ["dog"], 2)


def test_spacys_vectors_put_like_words_together():
    found = word_vectors("spacy", None, ["red", "purple", "bus", "zzzqqq"], 300)
    red, purple, bus = (vector / np.linalg.norm(vector) for vector in found.values())
    assert red @ purple > red @ bus
