import socket

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from small_weights import ZOO_CONFIGS, make_backbone, make_clip, make_detector

from captioning.base.errors import CaptioningError
from captioning.base.files import file_digest
from captioning.base.images import load_image
from captioning.store.embeddings import read_embeddings
from captioning.vision import embeddings
from captioning.vision.embedders.clip import Clip, ClipConfig
from captioning.vision.embedders.hub import HubConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.embeddings import extract_embeddings
from captioning.vision.extractors.detector import (
    DetectorConfig,
    DetectorExtractor,
    choose_boxes,
    read_config,
)
from captioning.vision.extractors.grid import GridConfig, GridExtractor

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda _, to: pytest.fail(f"connected to {to}"))


def noise(width, height, seed=0):
    return Image.fromarray(
        np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    )


@pytest.fixture
def pictures(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(5)]
    for index, path in enumerate(paths):
        noise(40 + 20 * (index % 2), 48, index).save(path)
    return paths


@pytest.mark.parametrize(
    ("mode", "format", "colour", "expected"),
    [
        ("L", "JPEG", 100, (100, 100, 100)),
        ("CMYK", "JPEG", (0, 255, 255, 0), (255, 0, 0)),
        ("RGBA", "PNG", (0, 0, 0, 0), (255, 255, 255)),
        ("P", "GIF", (255, 0, 0), (255, 0, 0)),
        ("I;16", "PNG", 100 << 8, (100, 100, 100)),
    ],
)
def test_any_kind_of_image_under_any_name_loads_as_rgb(tmp_path, mode, format, colour, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / "picture.jpg", format)
    assert load_image(tmp_path / "picture.jpg").getpixel((4, 4)) == pytest.approx(expected, abs=2)


def test_a_rotated_image_loads_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    noise(20, 10).save(tmp_path / "turned.jpg", exif=exif)
    assert load_image(tmp_path / "turned.jpg").size == (10, 20)


def test_a_huge_image_is_refused(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    with pytest.raises(CaptioningError, match=r"huge\.png: it has 9000×9000 pixels"):
        load_image(tmp_path / "huge.png")


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_the_grid_is_the_global_vector_then_cells_in_reading_order(tmp_path, kind):
    extractor = GridExtractor(
        "grid", GridConfig(make_backbone(tmp_path, kind), 32, cells=2)
    ).loaded(CPU)
    pixels = extractor.prepare(noise(50, 30))
    (found,) = extractor([pixels])
    with torch.no_grad():
        states = extractor.network.model(pixels[None] / 127.5 - 1).last_hidden_state[0]
    patches = states[-16:].view(4, 4, -1) if kind == "vit" else states.permute(1, 2, 0)
    whole = states[0] if kind == "vit" else patches.mean((0, 1))
    assert found.features[0] == pytest.approx(whole.numpy(), abs=1e-4)
    assert found.features[2] == pytest.approx(patches[:2, 2:].mean((0, 1)).numpy(), abs=1e-4)
    assert found.boxes[[0, 2]].tolist() == [[0, 0, 1, 1], [0.5, 0, 1, 0.5]]


@pytest.mark.parametrize("head", ZOO_CONFIGS)
def test_regions_are_what_detectron2s_own_classifier_reads(tmp_path, pictures, head):
    extractor = DetectorExtractor(
        "detectron2", DetectorConfig(*make_detector(tmp_path, head), 4, 12)
    ).loaded(CPU)
    images = [extractor.prepare(load_image(path)) for path in pictures]
    read = []
    extractor.model.roi_heads.box_predictor.register_forward_pre_hook(
        lambda _, x: read.append(x[0])
    )
    for image, found in zip(images, extractor(images), strict=True):
        with torch.no_grad():
            extractor.model([{"image": image}])
        distances = (torch.from_numpy(found.features)[:, None] - read[-1]).abs().amax(2)
        assert distances.amin(1).max() < 1e-4
        assert (found.features.shape, found.classes.shape) == ((4, 64), (4,))
        assert 0 <= found.boxes.min() <= found.boxes.max() <= 1
    assert (
        images[0][:, 0, 0].tolist() == list(load_image(pictures[0]).getpixel((0, 0)))[::-1]
    )  # BGR


def test_a_suppressed_box_comes_last():
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 9], [0, 0, 10, 9], [20, 20, 30, 30.0]])
    scores, classes = torch.tensor([0.9, 0.8, 0.7, 0.1]), torch.tensor([0, 0, 1, 0])
    assert choose_boxes(boxes, scores, classes, DetectorConfig(boxes=4)).tolist() == [0, 2, 3, 1]


def test_the_coco_profiles_detector_names_no_download_but_its_own():
    cfg = read_config(DetectorConfig().config)
    assert (cfg.MODEL.WEIGHTS, cfg.MODEL.RESNETS.DEPTH) == ("", 101)


def test_pickles_and_weights_that_do_not_fit_are_refused(tmp_path):
    config, _ = make_detector(tmp_path / "c4", "C4")
    torch.save({"model": DetectorConfig()}, tmp_path / "object.pth")
    torch.save({}, tmp_path / "empty.pth")
    for name, message in (
        ("a.pkl", "pickle"),
        ("object.pth", "cannot load"),
        ("empty.pth", "does not fit"),
    ):
        with pytest.raises(CaptioningError, match=message):
            DetectorExtractor("detectron2", DetectorConfig(config, str(tmp_path / name))).loaded(
                CPU
            )


def test_clip_with_the_wrong_activation_or_without_weights_is_an_error():
    with pytest.raises(CaptioningError, match="quickgelu"):
        Clip("open_clip", ClipConfig("ViT-B-32", "openai")).loaded(CPU)
    with pytest.raises(CaptioningError, match="cannot load open_clip"):
        Clip("open_clip", ClipConfig("ViT-S-32-alt", None)).loaded(CPU)


def test_a_saved_clip_keeps_every_weight_and_stores_fp16_ones_in_half_the_room(tmp_path):
    options = ClipConfig(make_clip(tmp_path / "clip"))
    (file,) = (tmp_path / "clip").glob("*.safetensors")
    weights, rounded = load_file(file), "token_embedding.weight"
    weights[rounded] = weights[rounded].half().float()
    save_file(weights, tmp_path / "edited")
    (tmp_path / "edited").replace(file)
    clip, folder = Clip("open_clip", options), tmp_path / "saved"
    clip.save(folder)
    stored = load_file(folder / file.name)
    assert (stored[rounded].dtype, stored["visual.proj"].dtype) == (torch.float16, torch.float32)
    again = Clip("open_clip", clip.saved_in(folder)).loaded(CPU).model.state_dict()
    torch.testing.assert_close(dict(again), weights, rtol=0, atol=0)


@pytest.mark.parametrize("backend", ["open_clip", "hub"])
def test_embeddings_keep_the_order_of_the_images(tmp_path, pictures, backend, monkeypatch):
    clip, hub = (
        ClipConfig(make_clip(tmp_path / "clip")),
        HubConfig(make_backbone(tmp_path / "vit"), 32),
    )
    config = EmbedConfig(backend, clip, hub, batch_size=2)

    def embed(paths, cache):
        monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / cache))
        extract_embeddings(config, paths, list(map(file_digest, paths)), CPU, tmp_path / "out")
        return read_embeddings(tmp_path / "out")

    alone, vectors = embed(pictures[3:4], "a"), embed(pictures, "b")
    assert len(vectors.unique(dim=0)) == 5
    torch.testing.assert_close(vectors[3:4], alone, atol=1e-3, rtol=0)
    monkeypatch.setattr(embeddings, "make_embedder", lambda *_: pytest.fail("all are in the cache"))
    assert embed(pictures[::-1], "b").equal(vectors.flip(0))
