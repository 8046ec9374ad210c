"""Dual encoders from the Hub, against their own forward pass."""

import pytest
import torch
from PIL import Image
from small_weights import make_dual
from transformers import AutoModel

from captioning.base.precision import using_precision
from captioning.vision.dual import DualEncoder
from captioning.vision.embedders.dual import DualConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.text_vectors import TextVectors

TEXTS, CPU = ["a dog", "a black dog runs"], torch.device("cpu")


@pytest.mark.parametrize("kind", ["Siglip", "CLIP"])
@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-5), ("bf16", 0.02)])
def test_vectors_are_the_models_own(tmp_path, kind, precision, error):
    name = make_dual(tmp_path, kind, TEXTS[1].split())
    encoder, untouched = DualEncoder(name, CPU), AutoModel.from_pretrained(name)
    pixels = [encoder.prepare(Image.new("RGB", (50, 40), colour)) for colour in ("red", "blue")]
    full = kind == "Siglip"
    given = encoder.tokenizer(
        TEXTS, padding="max_length" if full else True, max_length=16, return_tensors="pt"
    )
    mask = None if full else given.attention_mask
    own = untouched(given.input_ids, torch.stack(pixels), attention_mask=mask)
    with using_precision(precision):
        pooled, maps = encoder(pixels)
        found = [encoder.texts(TEXTS), encoder.images(pixels), encoder.project(pooled)]
    expected = [own.text_embeds, own.image_embeds, own.image_embeds]
    torch.testing.assert_close(found, expected, atol=error, rtol=0)
    assert maps.shape == (2, 16, 4, 4)


def test_a_repeated_text_is_embedded_once(tmp_path, monkeypatch):
    name = make_dual(tmp_path, "Siglip", TEXTS[1].split())
    config = EmbedConfig("dual", dual=DualConfig(name))
    encoder, asked = config.part.loaded(CPU), []
    texts = encoder.texts
    monkeypatch.setattr(encoder, "texts", lambda given: asked.extend(given) or texts(given))
    vectors = TextVectors(config, CPU, lambda: encoder, True)
    first, again = vectors(TEXTS * 2), vectors(TEXTS[::-1])
    assert asked == sorted(TEXTS)
    assert torch.equal(first[:2].flip(0), again)
