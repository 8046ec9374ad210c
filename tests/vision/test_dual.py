"""Dual encoders from the Hub, against their own forward pass."""

import pytest
import torch
from PIL import Image
from small_weights import make_dual

from captioning.vision.dual import DualConfig, DualEncoder
from captioning.vision.embedders import EmbedConfig
from captioning.vision.text_vectors import TextVectors

TEXTS, CPU = ["a dog", "a black dog runs"], torch.device("cpu")


@pytest.mark.parametrize("kind", ["Siglip", "CLIP"])
def test_vectors_are_the_models_own(tmp_path, kind):
    encoder = DualEncoder(make_dual(tmp_path, kind, TEXTS[1].split()), CPU)
    pixels = [encoder.prepare(Image.new("RGB", (50, 40), colour)) for colour in ("red", "blue")]
    full = kind == "Siglip"
    given = encoder.tokenizer(
        TEXTS, padding="max_length" if full else True, max_length=16, return_tensors="pt"
    )
    mask = None if full else given.attention_mask
    own = encoder.model(given.input_ids, torch.stack(pixels), attention_mask=mask)
    pooled, maps = encoder(pixels)
    torch.testing.assert_close(encoder.texts(TEXTS), own.text_embeds)
    torch.testing.assert_close(encoder.images(pixels), own.image_embeds)
    torch.testing.assert_close(encoder.project(pooled), own.image_embeds)
    assert maps.shape == (2, 16, 4, 4)


def test_a_repeated_text_is_embedded_once(tmp_path, monkeypatch):
    name = make_dual(tmp_path, "Siglip", TEXTS[1].split())
    encoder, asked = DualEncoder(name, CPU), []
    texts = encoder.texts
    monkeypatch.setattr(encoder, "texts", lambda given: asked.extend(given) or texts(given))
    vectors = TextVectors(EmbedConfig("dual", dual=DualConfig(name)), CPU, lambda: encoder, True)
    first, again = vectors(TEXTS * 2), vectors(TEXTS[::-1])
    assert asked == TEXTS
    assert torch.equal(first[:2].flip(0), again)
