from pathlib import Path

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy import VARIANTS, batch_of, gradients, make_images, make_model, random_words

from captioning.base.errors import CaptioningError
from captioning.base.sources import reach
from captioning.batches.packing import as_target, pack
from captioning.batches.vocabulary import END, START
from captioning.models.checkpoint import read_model, write_model
from captioning.models.registry import ARCHITECTURES, SELF_CONTAINED

OWNERS = [0, 0, 1, 2, 2, 2]
every_variant = pytest.mark.parametrize("variant", VARIANTS)


def make_targets():
    return [[*random_words(length), END] for length in (2, 6, 4, 0, 6, 3)]


def assert_same_gradients(model, loss, expected):
    torch.testing.assert_close(loss, expected)
    ours, theirs = (gradients(model, x) for x in (loss, expected))
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=1e-3)


@every_variant
def test_every_parameter_gets_a_gradient(variant):
    model = make_model(variant)
    model.backward(batch_of(make_images()), pack(make_targets(), OWNERS, 3)[0])
    assert [
        name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


def test_every_architecture_is_tested():
    assert {name for name, _ in VARIANTS.values()} == set(SELF_CONTAINED)


@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_no_model_imports_a_plain_version(name):
    root = Path(__file__).parents[2]
    files = [f.relative_to(root) for f in reach([ARCHITECTURES[name].partition(":")[0]], root)]
    assert Path("captioning/models/recurrence/tuned.py") in files
    assert [file for file in files if "plain" in file.with_suffix("").parts] == []


@every_variant
@pytest.mark.parametrize("counts", [(4, 4, 4), (3, 5, 1)])
def test_likelihood_and_gradients_are_those_of_the_equations(variant, counts):
    model, images, targets = make_model(variant), make_images(counts), make_targets()
    total = sum(
        plain.caption_score(model, images[i], t) for i, t in zip(OWNERS, targets, strict=True)
    )
    captions = pack(targets, OWNERS, 3)[0]
    logits = model.predict(model.encode(batch_of(images)), captions)
    loss = torch.nn.functional.cross_entropy(logits, captions.targets)
    assert_same_gradients(model, loss, -total / sum(map(len, targets)))


@pytest.mark.parametrize(
    "variant", ["updown", "analogy", "analogy_through_prototypes", "analogy_mean"]
)
def test_scheduled_sampling_feeds_the_drawn_word(variant, monkeypatch):
    model, images, targets = make_model(variant), make_images(), make_targets()
    monkeypatch.setattr(model, "draw", lambda memory, layout, h2, alpha: layout.image + 4)
    total = sum(
        plain.log_probabilities(model, images[i], [i + 4] * (len(t) - 1))[range(len(t)), t].sum()
        for i, t in zip(OWNERS, targets, strict=True)
    )
    loss = model.loss(batch_of(images), pack(targets, OWNERS, 3)[0], sampling=1)
    assert_same_gradients(model, loss, -total / sum(map(len, targets)))


def test_drawn_words_follow_the_model():
    model, images = make_model("updown"), make_images((3,))
    captions = pack([[END]] * 4000, [0] * 4000, 1)[0]
    memory = model.encode(batch_of(images))
    words = model.draw(memory, captions.rows, *model.unroll(memory, captions))
    expected = plain.log_probabilities(model, images[0], [])[0].exp()
    torch.testing.assert_close(words.bincount(minlength=11) / 4000, expected, atol=0.03, rtol=0)


def test_a_batch_with_no_entity_pairs_trains():
    model, images = make_model("analogy"), make_images()[1:2]
    loss = model.loss(batch_of(images), pack([[5, END]], [0], 1)[0])
    torch.testing.assert_close(loss, -plain.caption_score(model, images[0], [5, END]) / 2)
    loss.backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


def test_probes_of_the_analogy():
    model, features = make_model("analogy"), torch.randn(3, 6)
    images = [(features, [(features, [5, 6], [1, 0])]), (features, [(features, [7, 8], [1, 1])])]
    found = model.probe(batch_of(images), pack([[5, 6], [9, 8]], [0, 1], 2)[0])
    assert found["offered"].tolist() == [True, False, False, True]
    assert found["landed_by_chance"].tolist() == [1, 0.5]
    assert found["landed"][0]
    for name, image in (
        ("loss", images[0]),
        ("loss_borrowed", images[1]),
        ("loss_without", (features, [])),
    ):
        torch.testing.assert_close(found[name][0], -plain.caption_score(model, image, [5]))


@given(
    st.lists(
        st.tuples(st.lists(st.integers(3, 99), min_size=1, max_size=6), st.integers(0, 3)),
        min_size=1,
    )
)
def test_packing_keeps_every_token_and_adds_none(rows):
    targets, owners = zip(*rows, strict=True)
    packed, source = pack(targets, owners, 4)
    back = np.argsort(source)
    assert packed.targets[back].tolist() == [word for target in targets for word in target]
    assert packed.inputs[back].tolist() == [
        word for target in targets for word in [START, *target[:-1]]
    ]
    assert packed.tokens.image[back].tolist() == [owner for target, owner in rows for _ in target]
    assert sorted(source[packed.last.numpy()]) == (np.cumsum(list(map(len, targets))) - 1).tolist()
    assert len(packed.tokens.place.unique()) == sum(packed.sizes) == len(source)


def test_a_cut_caption_gets_no_end_token():
    assert as_target([5, 6], 2) == [5, 6, END]
    assert as_target([5, 6, 7], 2) == [5, 6]


@every_variant
def test_a_checkpoint_rebuilds_its_model_and_a_cut_one_is_named(variant, tmp_path):
    model, path = make_model(variant), tmp_path / "model.safetensors"
    write_model(path, model, VARIANTS[variant][0], {})
    again = read_model(path, torch.device("cpu"))
    assert (again.options, list(again.lists.items())) == (model.options, list(model.lists.items()))
    torch.testing.assert_close(again.state_dict(), model.state_dict())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(CaptioningError, match=r"model\.safetensors is damaged"):
        read_model(path, torch.device("cpu"))
