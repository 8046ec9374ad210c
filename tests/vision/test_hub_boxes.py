"""Regions from a Hub detector's boxes, on small weights."""

import numpy as np
import pytest
import torch
from PIL import Image
from small_weights import make_backbone, make_detr, make_dual

from captioning.base.errors import CaptioningError
from captioning.vision.extractors.hub_boxes import HubBoxesConfig, HubBoxesExtractor, pool_patches

CPU = torch.device("cpu")


def noise(width, height):
    return Image.fromarray(
        np.random.default_rng(width).integers(256, size=(height, width, 3), dtype="u1")
    )


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxes")
    return {"backbone": make_backbone(folder / "vit"), "detector": make_detr(folder / "detr")}


def loaded(weights, **options):
    config = HubBoxesConfig(**{"image_size": 32, "detector_size": 64, **weights, **options})
    return HubBoxesExtractor("hub_boxes", config).loaded(CPU)


def test_a_patch_counts_by_the_area_that_it_shares_with_the_box():
    patches = torch.tensor([[[1.0, 2, 3, 4], [10, 20, 30, 40]]])
    boxes = [[0, 0, 1, 1], [0.25, 0.5, 0.5, 1], [0, 0, 0.375, 0.5], [0.8, 0.4, 0.81, 0.6]]
    found = pool_patches(patches, torch.tensor(boxes))[:, 0]
    assert found.tolist() == pytest.approx([13.75, 20, (1 + 2 / 2) / 1.5, 22], abs=1e-4)


def test_the_regions_are_the_whole_picture_and_then_the_detectors_surest_boxes(weights):
    extractor, picture = loaded(weights, threshold=0, max_boxes=3), noise(50, 30)
    given = extractor.prepare(picture)
    found, other = extractor.extract([given, extractor.prepare(noise(20, 70))])
    with torch.no_grad():
        theirs = extractor.detector.model(given[1][None])
    scores, classes = theirs.logits[0].softmax(1)[:, :-1].max(1)
    surest = scores.argsort(descending=True)[:3]
    middle, size = theirs.pred_boxes[0, surest].split(2, 1)
    corners = torch.cat([middle - size / 2, middle + size / 2], 1).clamp(0, 1)
    assert found.boxes == pytest.approx(np.vstack([[0, 0, 1, 1], corners]), abs=1e-4)
    assert found.classes.tolist() == [-1, *classes[surest].tolist()]
    whole, maps = extractor.network([given[0]])
    expected = torch.cat([whole, pool_patches(maps[0], corners)])
    assert found.features == pytest.approx(expected.numpy(), abs=1e-3)
    assert not np.allclose(found.features, other.features)


def test_a_picture_with_no_object_keeps_its_whole_vector_and_is_counted(weights):
    extractor = loaded(weights, threshold=1)
    (found,) = extractor.extract([extractor.prepare(noise(40, 40))])
    assert found.is_stand_in and found.features.shape == (1, 16) and found.features.any()


def test_a_backbone_that_would_crop_sees_the_edges_of_a_wide_picture(weights, tmp_path):
    extractor = loaded(weights, backbone=make_dual(tmp_path, "CLIP", []), dual=True)
    picture = Image.new("RGB", (200, 50))
    picture.paste("white", (0, 0, 25, 50))
    pixels = extractor.prepare(picture)[0]
    assert pixels[0, 0, 0] > 1 and pixels[0, 0, 16] < -1


def test_a_model_that_detects_nothing_is_refused_by_name(weights):
    with pytest.raises(CaptioningError, match=r"cannot load the detector '.*vit'"):
        loaded(weights, detector=weights["backbone"])
