"""An image with no region gets one stand-in, which every network can read."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from feature_files import imported, row, values
from PIL import Image
from small_weights import ZOO_CONFIGS, make_detector
from toy import VARIANTS, WIDTH, batch_of, build, make_images

from captioning.base.errors import CaptioningError
from captioning.batches.packing import pack
from captioning.batches.vocabulary import END
from captioning.models.base import NetworkConfig
from captioning.reporting.backends import _without_regions
from captioning.store.features import Regions
from captioning.vision.extractors.detector import DetectorConfig, DetectorExtractor
from captioning.vision.regions import with_geometry


@pytest.mark.parametrize("columns", [6, 10])
def test_a_row_with_no_boxes_is_imported_and_counted(tmp_path, columns):
    rows = [row(1, 0, columns=columns), row(2, columns=columns), row(3, 0, columns=columns)]
    (tmp_path / "f.tsv").write_text("\n".join(rows))
    store = imported(tmp_path, "f.tsv", "123", with_geometry)
    assert store[0].features.tolist() == [[0] * 8 + [-1, -1, 1, 1, 4, 4]]
    assert [store[image].is_stand_in for image in range(3)] == [True, False, True]
    condition = SimpleNamespace(files=SimpleNamespace(regions=tmp_path / "out"), variant="other")
    assert list(_without_regions([SimpleNamespace(condition=condition)])) == [
        "2 of 3 in the variant other, each given one region of zeros"
    ]
    with pytest.raises(CaptioningError, match="no image has any region"):
        imported(tmp_path, "f.tsv", "13")


@pytest.mark.parametrize("shape", [(0,), (0, 8), (8, 0), (1, 0, 8)])
def test_an_empty_array_is_an_image_with_no_region(tmp_path, shape):
    np.save(tmp_path / "1", np.zeros(shape))
    np.savez(tmp_path / "2", x=np.zeros(shape), bbox=np.zeros(0))
    np.save(tmp_path / "3", values(3))
    store = imported(tmp_path, ".", "123")
    assert (store.count_without_regions(), store[1].features.shape) == (2, (1, 8))


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_model_learns_from_a_stand_in_without_nan(variant, normalize):
    model = build(variant, NetworkConfig(5, 8, 4, 0.0, normalize), 11)
    images = make_images()
    images[0] = torch.tensor(Regions.blank(WIDTH).features).float(), images[0][1]
    model.backward(batch_of(images), pack([[5, 6, END]] * 3, [0, 1, 2], 3)[0])
    gradients = [p.grad for p in model.parameters() if p.grad is not None]
    assert gradients and all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("head", ZOO_CONFIGS)
def test_the_whole_picture_stands_in_where_the_detector_proposes_nothing(tmp_path, head):
    config = DetectorConfig(*make_detector(tmp_path, head), 4, 12)
    extractor = DetectorExtractor("detectron2", config).loaded(torch.device("cpu"))
    images = [extractor.prepare(Image.new("RGB", (64, 48), colour)) for colour in ("red", "blue")]
    usual = extractor(images)[1]
    extractor.model.proposal_generator.register_forward_hook(
        lambda _, given, found: ([found[0][0][:0], found[0][1]], found[1])
    )
    empty, other = extractor(images)
    assert empty.is_stand_in and empty.boxes.tolist() == [[0, 0, 1, 1]]
    assert np.isfinite(empty.features).all() and empty.features.any()
    assert not other.is_stand_in and np.allclose(other.features, usual.features, atol=1e-4)
