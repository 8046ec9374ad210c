"""CLIP's text side as a tree of prefixes, against open_clip's `encode_text`."""

import random

import pytest
import torch
from small_weights import make_clip
from torch.nn.functional import normalize

from captioning.vision import prefix_tree, text_vectors
from captioning.vision.embedders.clip import Clip, ClipConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.text_vectors import TextVectors

CPU = torch.device("cpu")
_rng = random.Random(0)
BEAM = [" ".join(_rng.choices(["a", "dog", "runs"], k=_rng.randrange(9))) for _ in range(100)]
# "!" has the id of padding, and an end token within a text is where open_clip pools.
TEXTS = [*BEAM, "", "a dog! runs!", "a dog <end_of_text> runs", "dog " * 99, "Ünïcode ☃"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return Clip(
        "open_clip", ClipConfig(make_clip(tmp_path_factory.mktemp("clip") / "small"), None)
    ).loaded(CPU)


def padded(clip, texts):
    with torch.inference_mode():
        return normalize(clip.model.encode_text(clip.tokenizer(texts)))


@pytest.mark.parametrize("nodes", [1, 40, 10_000])
def test_the_vectors_are_open_clips(clip, monkeypatch, nodes):
    monkeypatch.setattr(prefix_tree, "CPU_NODES", nodes)
    assert prefix_tree.is_causal(clip.model)
    torch.testing.assert_close(clip.texts(TEXTS), padded(clip, TEXTS), atol=1e-5, rtol=0)


def test_a_shared_prefix_is_encoded_once():
    (tree,) = prefix_tree.trees([[1, 2, 3], [1, 2, 3], [1, 2, 4], [1, 5]], 100)
    assert (tree.tokens, tree.ends) == ([1, 2, 3, 4, 5], [2, 2, 3, 4])
    assert tree.visible()[3].tolist() == [True, True, False, True, False]


def test_a_text_side_that_looks_ahead_is_padded(clip, monkeypatch):
    causal = clip.texts(TEXTS)
    monkeypatch.setitem(clip.model._buffers, "attn_mask", None)
    torch.testing.assert_close(clip.texts(TEXTS), padded(clip, TEXTS), atol=1e-5, rtol=0)
    assert not torch.allclose(clip.texts(TEXTS), causal, atol=1e-3)


def test_the_re_rankers_vectors_are_not_rounded_and_old_ones_are_dropped(clip, monkeypatch):
    monkeypatch.setattr(text_vectors, "REMEMBERED", 10)
    vectors = TextVectors(EmbedConfig("open_clip"), CPU, lambda: clip, keep=False)
    for texts in (BEAM, [BEAM[0], "a cat"]):
        torch.testing.assert_close(vectors(texts), padded(clip, texts), atol=1e-5, rtol=0)
    assert len(vectors._known) == 2
