"""The papers' figures are called comparable only on the papers' images."""

from types import SimpleNamespace

import numpy as np
import pytest
from conftest import ROOT

from captioning.base.textfiles import read_yaml
from captioning.benchmark import nikolaus
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import listed_parts
from captioning.datasets.dataset import Example, read_images, write_dataset
from captioning.reporting import comparable
from captioning.reporting.published import paper_label
from captioning.store.features import Regions, shard_name, write_shard
from captioning.store.layout import DATASET, REGIONS


@pytest.mark.data
def test_only_the_four_published_lists_with_their_pairs_are_comparable(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lists = {
        g: nikolaus.read_ids(path) for g, path in nikolaus.find_copies(data / "nikolaus").items()
    }
    ids = {name for parts in lists.values() for names in parts for name in names}
    examples = [Example(name, name, [], None, "train") for name in ids]
    write_dataset(DATASET, None, examples, {"dataset": "coco"})
    images = read_images(DATASET)
    monkeypatch.setattr(comparable, "read_images", lambda _: images)

    def split(group, test=slice(None), **noted):
        train, val, every = listed_parts(tmp_path, lists[group], images.ids)
        made = Split(train, val, every[test], {"lists": "published", "leaks": 7} | noted)
        return SimpleNamespace(name=f"common_{group}", kind="common", split=made)

    def run(*splits, part="test"):
        params = read_yaml(ROOT / "captioning/profiles/coco.yaml")
        return SimpleNamespace(
            dataset="coco", params=params, splits=splits, part=part, recall="R@5"
        )

    first, *rest = map(split, "1234")
    assert paper_label(run(first, *rest), "common") == "paper"
    assert "(2019) published for group 1. By this parser, 7" in comparable.lists_note(run(), first)
    lost = [[], [], [images.ids[first.split.test[0]]]]
    for other, words in (
        (run(*rest), "averages four groups, and this run 3"),
        (run(split("1", slice(1, None)), *rest), "not those that Nikolaus et al. published"),
        (run(split("1", lists=None), *rest), "not those that Nikolaus et al. published"),
        (run(split("1", slice(1, None), lost=lost), *rest), "test pictures could not be read"),
        (run(first, *rest, part="val"), "validation images"),
    ):
        (why,) = comparable.differences(other, "common")
        assert words in why
    assert paper_label(run(first), "common") == "paper (not comparable)"
    first.name = "common_2"  # whose pairs are others
    assert comparable.published_group(run(), first) is None


@pytest.mark.parametrize(
    ("made_by", "words"),
    [
        ({"backend": "imported"}, "if they are the published bottom-up features"),
        ({"backend": "detectron2", "weights": "zoo", "config": "COCO-Detection/a"}, "80 classes"),
        ({"backend": "detectron2", "weights": "a.pth", "config": "a"}, "another detector"),
        ({"backend": "grid"}, "a grid"),
    ],
)
def test_the_report_says_how_its_regions_differ(tmp_path, monkeypatch, made_by, words):
    monkeypatch.chdir(tmp_path)
    regions = Regions(np.ones((1, 2)), np.ones((1, 4)), np.ones(1))
    write_shard(REGIONS / shard_name(0), [regions], 0, 1, made_by)
    assert words in comparable.regions_note()
