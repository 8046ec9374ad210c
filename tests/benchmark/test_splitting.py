"""Held out means held out."""

import json

import numpy as np
import pytest
from PIL import Image

from captioning.base.errors import CaptioningError
from captioning.benchmark import nikolaus
from captioning.benchmark.split import Split, with_pairs
from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.datasets.dataset import PARTS, Example, read_images, write_dataset
from captioning.datasets.location import PrepareConfig
from captioning.datasets.prepare import prepare
from captioning.language import cache
from captioning.language.parsers import ParseConfig

TEXTS = ["The kitten is black.", "A brown horse.", "Cats on a black-and-white couch."]


@pytest.fixture(autouse=True)
def loaded_once(monkeypatch, parser):
    monkeypatch.setattr(cache, "Parser", lambda _: parser)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Images 0 to 29 are the training pool. By threes: a black cat, a horse, both words apart."""
    folder = tmp_path_factory.mktemp("dataset")
    examples = [
        Example(
            str(i),
            f"{i:02}.png",
            ["A black room.", TEXTS[i % 3]],
            *(("train",) * 2 if i < 30 else (("val", "test")[i % 2], "test")),
        )
        for i in range(39)
    ]
    write_dataset(folder, None, examples, {"dataset": "test"})
    return folder


def parts(folder, **config):
    split = make_split("name", SplitConfig(**config), folder, ParseConfig())
    return [split.part(name).tolist() for name in PARTS]


def test_the_standard_split_is_the_given_one(dataset):
    assert parts(dataset, kind="standard") == [
        list(range(30)),
        [30, 32, 34, 36, 38],
        [31, 33, 35, 37],
    ]


def test_no_training_caption_has_both_words_whatever_it_says(dataset):
    train, val, test = parts(dataset, kind="common", pairs=["black_cat"])
    assert (train, val, test) == (list(range(1, 30, 3)), list(range(0, 30, 3)), [30, 33, 36])


def test_held_out_training_images_can_be_tested(dataset):
    train, val, test = parts(dataset, kind="common", pairs=["black_cat"], validation=0.2)
    assert (len(train), len(val), sorted(val + test)) == (10, 2, list(range(0, 39, 3)))


def test_the_rare_split_leaves_its_share_in_training(dataset):
    train, val, test = parts(dataset, kind="rare", concepts=["horse"], keep=0.2)
    assert sum(i % 3 == 1 for i in train) == 2
    assert (sorted(train + val), test) == (list(range(30)), [31, 34, 37])


def test_only_the_published_lists_are_kept_with_their_leaks(dataset, tmp_path, monkeypatch):
    def take(train):
        lists = {
            "train_images_split": train,
            "val_images_split": ["6", "9"],
            "test_images_split": [30, 31],
        }
        (tmp_path / "lists.json").write_text(json.dumps(lists))
        return parts(dataset, kind="common", group=1, lists=str(tmp_path / "lists.json"))

    assert take(["3", "1", "2", "4"]) == [[1, 4], [6, 9], [30, 31]]
    published = nikolaus.ListDigests(
        "", nikolaus.ids_digest(nikolaus.read_ids(tmp_path / "lists.json"))
    )
    monkeypatch.setitem(nikolaus.GROUPS, "1", published)
    assert take(["3", "1", "2", "4"]) == [[1, 2, 3, 4], [6, 9], [30, 31]]
    for train, message in ((["1", "77"], "lacks: 77"), (["1", "6"], "more than one list: 6")):
        with pytest.raises(CaptioningError, match=message):
            take(train)


def test_a_copy_of_a_scored_picture_is_not_trained_on_whatever_the_given_split_says(tmp_path):
    """0 is a larger JPEG of the test picture 10, and 1 of the held-out training picture 2."""
    data = tmp_path / "data"
    data.mkdir()
    rows = ["image,caption,split"]
    for n in range(12):
        pixels = np.random.default_rng({0: 10, 1: 2}.get(n, n)).integers(256, size=(6, 6, 3))
        picture = Image.fromarray(pixels.astype(np.uint8)).resize((128 if n < 2 else 96,) * 2)
        picture.save(data / (name := f"{n:02}.jpg" if n < 2 else f"{n:02}.png"), quality=95)
        part = "train" if n < 8 else "val" if n < 10 else "test"
        rows.append(f"{name},{'A black cat' if n in (2, 3, 8, 11) else 'A bus'},{part}")
    (data / "captions.csv").write_text("\n".join(rows))
    prepare(PrepareConfig("own", str(data)), tmp_path)
    assert read_images(tmp_path).files[0] == "00.jpg"
    assert parts(tmp_path, kind="standard")[0] == list(range(1, 8))
    assert parts(tmp_path, kind="common", pairs=["black_cat"]) == [[4, 5, 6, 7], [2, 3], [8, 11]]


@pytest.mark.parametrize(("tested", "share"), [(0, 0.1), (150, 0.22)])
def test_the_control_sees_the_pairs_as_often_as_the_pool_has_them(tested, share):
    images = np.arange(1000 + tested)
    split = Split(images[:900], images[900:1000], images[1000:], {"tested_from_pool": tested})
    train, val = with_pairs(split, np.random.default_rng(0))
    assert len(train) == 900 and not {*train} & {*val, *split.test}
    assert np.isin(train, split.val).mean() == pytest.approx(share, abs=0.01)
