from itertools import product

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy import batch_of, make_images, make_model

from captioning.batches.packing import Layout
from captioning.batches.vocabulary import END
from captioning.decoding.beam import BeamSearch, best_extensions
from captioning.models.registry import SELF_CONTAINED

each_model = pytest.mark.parametrize("variant", SELF_CONTAINED)
pruned_or_not = pytest.mark.parametrize("prune", [True, False])


def assert_same_beam(found, expected):
    assert [words for words, *_ in found] == [words for words, *_ in expected]
    assert [score for _, score, _ in found] == pytest.approx(
        [score for _, score, *_ in expected], abs=1e-4
    )


@each_model
@pruned_or_not
@torch.no_grad()
def test_a_wide_beam_is_exhaustive_search(variant, prune):
    model, images = make_model(variant, words=6), make_images(words=6)
    every = [list(words) for length in (1, 2, 3) for words in product((3, 4, 5), repeat=length)]
    for image, found in zip(
        images, BeamSearch(model, prune)(batch_of(images), 100, 3), strict=True
    ):
        scored = [
            (words, plain.caption_score(model, image, [*words, END][:3]).item()) for words in every
        ]
        assert_same_beam(found, sorted(scored, key=lambda option: -option[1]))


@each_model
@pruned_or_not
@pytest.mark.parametrize(("width", "words"), [(1, 11), (4, 11), (3, 150)])
@torch.no_grad()
def test_beams_are_those_of_a_plain_search(variant, prune, width, words):
    model, images = make_model(variant, words), make_images(words=words)
    model.output.bias[END] += 2
    search = BeamSearch(model, prune)
    for image, found in zip(images, search(batch_of(images), width, 6), strict=True):
        assert_same_beam(found, plain.beam_search(model, image, width, 6))


@each_model
def test_a_caption_depends_neither_on_its_batch_nor_on_how_many_are_kept(variant):
    search, images = BeamSearch(make_model(variant)), make_images((2, 5, 3, 4))
    for image, found in zip(images, search(batch_of(images), 6, 8), strict=True):
        assert_same_beam(search(batch_of([image]), 6, 8)[0], found)
        assert_same_beam(search(batch_of([image]), 6, 8, keep=2)[0], found[:2])


def test_finished_images_leave_the_batch(monkeypatch):
    model, rows = make_model("updown"), []
    model.output.bias.detach()[END] += 20
    step = model.step
    monkeypatch.setattr(model, "step", lambda *args: rows.append(len(args[3])) or step(*args))
    BeamSearch(model)(batch_of(make_images()), 2, 20)
    assert rows == [3, 6]


@given(st.integers(1, 300), st.integers(1, 40), st.lists(st.integers(0, 2), min_size=1, max_size=7))
def test_chunked_selection_is_topk(words, width, owners):
    logits, scores = torch.randn(len(owners), words), torch.randn(len(owners))
    best, rows, chosen = best_extensions(logits, scores, Layout.of(owners, 3), width)
    totals = logits + scores[:, None]
    for image in range(3):
        expected = totals[np.array(owners) == image].flatten().sort(descending=True).values[:width]
        real = best[image].isfinite()
        assert best[image][real].tolist() == expected.tolist()
        assert totals[rows[image], chosen[image]][real].tolist() == expected.tolist()
