"""Pictures that are cut short, or cannot be read at all."""

import json

import numpy as np
import pytest
from PIL import Image

from captioning.base.errors import CaptioningError
from captioning.base.images import load_image
from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.datasets.dataset import read_captions, read_images
from captioning.datasets.location import PrepareConfig
from captioning.datasets.prepare import prepare
from captioning.datasets.thumbnails import UNREADABLE
from captioning.language.parsers import ParseConfig
from captioning.language.stored_parses import write_parses
from captioning.store.artifacts import read_header


def save(path, seed=0, **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (96, 64, 3), np.uint8)
    Image.fromarray(pixels).save(path, **options)
    return path.read_bytes()


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_without_its_end_is_read_as_far_as_it_goes(tmp_path, caplog, progressive):
    path = tmp_path / "cut.jpg"
    whole = save(path, progressive=progressive)
    expected = np.array(load_image(path))
    assert not caplog.text
    path.write_bytes(whole[:-2])
    assert np.array_equal(load_image(path), expected)
    path.write_bytes(whole[: len(whole) // 2])
    found = np.array(load_image(path))
    assert found.shape == expected.shape and f"{path} is cut short" in caplog.text
    if not progressive:
        assert np.array_equal(found[:8], expected[:8]) and (found[-8:] == 128).all()
    path.write_bytes(whole[:100])
    with pytest.raises(CaptioningError, match=r"cannot read the image .*cut\.jpg"):
        load_image(path)


@pytest.fixture
def coco(tmp_path):
    """Of twelve pictures, one lacks its end, and 1 and 11 are no pictures."""
    (root := tmp_path / "coco").mkdir()
    images = []
    for number in range(12):
        whole = save(path := root / f"{number:02d}.jpg", number)
        path.write_bytes({1: b"", 2: whole[:-900], 11: b"<html>"}.get(number, whole))
        entry = {"cocoid": number, "filename": path.name, "filepath": "val2014", "split": "train"}
        images.append(entry | {"sentences": [{"raw": f"Dog {number}."}]})
    (root / "dataset_coco.json").write_text(json.dumps({"images": images}))
    return root


@pytest.mark.parametrize("dataset", ["coco", "own"])
def test_prepare_names_them_together_or_leaves_them_out(coco, tmp_path, caplog, dataset):
    with pytest.raises(CaptioningError, match=r"(?s)01\.jpg.*11\.jpg") as raised:
        prepare(PrepareConfig(dataset, str(coco)), tmp_path / "out")
    assert "02.jpg" not in str(raised.value) and "02.jpg is cut short" in caplog.text
    prepare(PrepareConfig(dataset, str(coco), skip_unreadable=True), tmp_path / "out")
    assert len(read_images(tmp_path / "out").ids) == 10
    left_out = read_header(tmp_path / "out/lists.parquet", "lists")["left_out"]
    assert left_out == {UNREADABLE: ["1", "11"]}


def test_given_lists_lose_the_pictures_that_were_left_out(coco, tmp_path, parser):
    prepare(PrepareConfig("coco", str(coco), skip_unreadable=True), tmp_path)
    captions = read_captions(tmp_path)
    write_parses(tmp_path, captions.texts, captions.images, parser)
    lists = {"train": [0, 1, 2], "val": [3, 4], "test": [9, 10, 11]}
    (path := tmp_path / "lists.json").write_text(
        json.dumps({f"{part}_images_split": ids for part, ids in lists.items()})
    )
    split = make_split("a", SplitConfig("standard", lists=str(path)), tmp_path, ParseConfig())
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1], [8, 9])
    assert split.made_by["lost"] == [["1"], [], ["11"]]
