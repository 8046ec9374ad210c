"""The likelihood of a caption under transformers' image-to-text models, and `contrast`."""

import json

import pytest
import torch
from PIL import Image
from small_captioners import KINDS, make_captioner, make_pictures

from captioning.cli import main
from captioning.vision.hub_captioner import HubCaptioner
from captioning.vision.hub_likelihood import HubLikelihood


@pytest.fixture
def paths(tmp_path):
    return make_pictures(tmp_path / "in")


@pytest.mark.parametrize("kind", KINDS)
def test_a_likelihood_depends_on_the_picture_and_not_on_the_batch(tmp_path, paths, kind):
    network = HubCaptioner(str(make_captioner(tmp_path / "model", kind))).load()
    pictures = dict(zip("ab", paths, strict=False))
    cases = [("a", "black dog on grass"), ("a", "black dog"), ("b", "black dog")]
    together, alone = (HubLikelihood(network, pictures, size)(cases) for size in (3, 1))
    assert together == pytest.approx(alone, abs=1e-3)
    assert together[0] < together[1] < 0 and together[1] != together[2]


def test_a_chat_models_likelihood_is_that_of_one_forward_pass(tmp_path, paths):
    network = HubCaptioner(str(make_captioner(tmp_path / "model", "chat"))).load()
    inputs = network.inputs([Image.open(paths[0])])
    answer = torch.tensor([network.tokenizer("red dog", add_special_tokens=False)["input_ids"]])
    whole = torch.cat([inputs["input_ids"], answer], 1)
    logits = network.model(**{**inputs, "input_ids": whole, "attention_mask": None}).logits
    expected = logits[0, -3:-1].log_softmax(1).gather(1, answer.T).sum().item()
    found = HubLikelihood(network, {"a": paths[0]}, 1)([("a", "red dog")])
    assert found == pytest.approx([expected], abs=1e-3)


def test_contrast_shows_the_shuffled_score_beside_the_accuracy(tmp_path, paths, capsys):
    model = make_captioner(tmp_path / "model", "blip")
    texts = {"caption": "black dog", "negative_caption": "red dog"}
    file = paths[0].with_name("swap.json")
    file.write_text(json.dumps({n: {"filename": p.name, **texts} for n, p in enumerate(paths)}))
    main(["contrast", str(file), "--model", str(model), "--json"])
    found = json.loads(capsys.readouterr().out)[str(file)]
    # Every picture has the same two captions, so shuffling the pictures cannot change the score.
    assert found["accuracy"] == found["accuracy_shuffled"] and found["minimal_pairs"] == 4
    main(["contrast", str(file), "--model", str(model)])
    assert "With the pictures shuffled" in capsys.readouterr().out
