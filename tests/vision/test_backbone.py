"""Backbones from timm, and what is said while a backbone loads."""

import logging

import pytest
import timm
import torch
import transformers as hub
from PIL import Image
from safetensors.torch import load_file, save_file
from small_weights import make_backbone

from captioning.base.errors import CaptioningError
from captioning.vision.backbone import Backbone
from captioning.vision.hub_models import from_hub

CPU = torch.device("cpu")
SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 2}


def make_timm(folder, architecture, **arguments):
    network = timm.create_model(architecture, **arguments).eval()
    timm.models._hub.save_for_hf(network, folder, model_args=arguments, safe_serialization=True)
    return network


@pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")
@pytest.mark.parametrize(
    ("architecture", "arguments", "side"),
    [("test_resnet", {}, 2), ("test_vit", {}, 4), ("swin_tiny_patch4_window7_224", SWIN, 8)],
)
def test_a_timm_backbone_gives_timms_own_maps_at_any_size(tmp_path, architecture, arguments, side):
    network = make_timm(tmp_path / "first", architecture, **arguments)
    for part in from_hub(str(tmp_path / "first")):  # as an export keeps it
        part.save_pretrained(tmp_path / "again")
    backbone = Backbone(str(tmp_path / "again"), 64, CPU)
    image = Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 9).convert("RGB")
    whole, maps = backbone([backbone.prepare(image)])
    if hasattr(network, "set_input_size"):
        network.set_input_size(img_size=(64, 64))
    settings = timm.data.resolve_model_data_config(network)
    pixels = timm.data.create_transform(**settings | {"input_size": 64, "crop_pct": 1})(image)
    (expected,) = network.forward_intermediates(
        pixels[None], indices=1, norm=True, intermediates_only=True
    )
    assert maps.shape == (1, whole.shape[1], side, side)
    torch.testing.assert_close(maps, expected, atol=1e-4, rtol=1e-4)


def test_a_sound_model_loads_without_a_warning_and_a_partial_one_is_refused(tmp_path, caplog):
    folder = make_backbone(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({**weights, "classifier.bias": torch.zeros(2)}, tmp_path / "model.safetensors")
    hub.SiglipConfig(text_config={"vocab_size": 77, "bos_token_id": 1}).save_pretrained(
        tmp_path / "s"
    )
    config = tmp_path / "s/config.json"
    config.write_text(config.read_text().replace('"bos_token_id": 1', '"bos_token_id": 78'))
    caplog.clear()
    logging.getLogger("transformers").addHandler(caplog.handler)
    try:
        from_hub(folder)
        from_hub(str(tmp_path / "s"), "AutoConfig")
    finally:
        logging.getLogger("transformers").removeHandler(caplog.handler)
    assert not caplog.records
    del weights["layernorm.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(CaptioningError, match=r"its weights lack layernorm\.weight"):
        from_hub(folder)
