"""Each picture is extracted once."""

import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from small_weights import make_backbone

from captioning.base.errors import CaptioningError
from captioning.base.files import file_digest
from captioning.base.images import load_image
from captioning.base.precision import using_precision
from captioning.cli import main
from captioning.store.features import RegionStore, write_shard
from captioning.vision import regions
from captioning.vision.extractors.grid import GridConfig
from captioning.vision.hub_models import hub_revision

pytestmark = pytest.mark.slow


@pytest.fixture
def pictures(tmp_path):
    paths, rng = [tmp_path / f"{index}.png" for index in range(7)], np.random.default_rng(0)
    for path in paths:
        Image.fromarray(rng.integers(256, size=(20, 30, 3), dtype=np.uint8)).save(path)
    return paths


@pytest.fixture
def extract(tmp_path, monkeypatch):
    """Gives the names of the pictures that were read, "+" if the model was loaded, and the features."""
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))
    grid = GridConfig(make_backbone(tmp_path / "vit"), 32, cells=2)
    config, seen = regions.RegionsConfig("grid", grid=grid, shard_size=2), []
    load, make = regions.load_batches, regions.make_extractor
    monkeypatch.setattr(regions, "make_extractor", lambda *given: seen.append("+") or make(*given))
    monkeypatch.setattr(
        regions,
        "load_batches",
        lambda paths, *rest: seen.extend(path.stem for path in paths) or load(paths, *rest),
    )

    def run(paths, depends_on=(), **changes):
        seen.clear()
        digests, out = list(map(file_digest, paths)), tmp_path / "out"
        regions.extract_regions(replace(config, **changes), paths, digests, "cpu", out, depends_on)
        return "".join(seen), RegionStore(out).gather(np.arange(len(paths)))[0]

    run.config = config
    return run


def test_only_new_pictures_are_read_whatever_their_order_or_batch(extract, pictures):
    read, first = extract(pictures[2:])
    assert read == "+23456"
    read, again = extract([*pictures[::-1], pictures[0]], batch_size=1)
    assert read == "+10"
    assert (again[4::-1] == first).all() and (again[-1] == again[-2]).all()
    assert extract(pictures, batch_size=3, shard_size=5)[0] == ""


def test_the_files_are_those_that_would_be_written_without_the_cache(extract, pictures, tmp_path):
    extract(pictures[:2])
    extractor = regions.make_extractor(extract.config, torch.device("cpu"))
    found = extractor([extractor.prepare(load_image(path)) for path in pictures[:2]])
    write_shard(tmp_path / "direct", found, 0, 2, RegionStore(tmp_path / "out").made_by)
    assert (tmp_path / "direct").read_bytes() == (tmp_path / "out/00000.arrow").read_bytes()


def test_another_recipe_weights_or_precision_extracts_again(extract, pictures, tmp_path):
    some, weights = pictures[:1], tmp_path / "weights"
    _, exact = extract(some)
    assert extract(some, geometry=True)[0] == "+0"
    assert extract(some, grid=replace(extract.config.grid, cells=1))[0] == "+0"
    for text, read in (("a", "+0"), ("b", "+0"), ("a", "")):
        weights.write_text(text)
        assert extract(some, [weights])[0] == read
    with using_precision("bf16"):
        read, rough = extract(some)
    assert read == "+0" and (rough != exact).any()
    assert rough == pytest.approx(exact, abs=0.1)


def test_a_hub_model_is_known_by_its_commit(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for name, text in (("refs/main", "abc"), ("snapshots/abc/config.json", "{}")):
        (tmp_path / "models--a--b" / name).parent.mkdir(parents=True)
        (tmp_path / "models--a--b" / name).write_text(text)
    assert [hub_revision(name) for name in ("a/b", "a/c", str(tmp_path))] == ["abc", None, None]


def test_a_broken_picture_is_named_and_finished_work_is_kept(extract, pictures, tmp_path):
    whole = pictures[4].read_bytes()
    pictures[4].write_bytes(whole[:200])
    with pytest.raises(CaptioningError, match=r"4\.png"):
        extract(pictures)
    assert not (tmp_path / "out").exists()
    pictures[4].write_bytes(whole)
    assert extract(pictures)[0] == "+456"


def test_a_cut_or_cleared_cache_is_filled_again(extract, pictures, tmp_path, capsys):
    _, first = extract(pictures[:2])
    os.truncate(next(tmp_path.glob("cache/extracted/*/*.arrow")), 100)
    read, again = extract(pictures[:2])
    assert read == "+01" and (again == first).all()
    (tmp_path / "cache/other").touch()
    main(["cache"])
    assert str(tmp_path / "cache/extracted") in capsys.readouterr().out
    assert extract(pictures[:2])[0] == ""
    main(["cache", "--clear"])
    assert list((tmp_path / "cache").iterdir()) == [tmp_path / "cache/other"]
    assert len(RegionStore(tmp_path / "out")) == 2
    assert extract(pictures[:2])[0] == "+01"
