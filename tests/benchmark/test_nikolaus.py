"""The benchmark's published lists: fetched, or taken from a copy."""

import json
import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.benchmark import nikolaus
from captioning.benchmark.splitting import SplitConfig
from captioning.cli import main
from captioning.experiment.params import check_params
from captioning.workspace.creation import init


def splits(workspace):
    found = check_params(read_yaml(workspace / "params.yaml")).splits
    return [split for split in found.values() if split.kind == "common"]


@pytest.mark.data
def test_a_new_workspace_fetches_each_groups_own_file(data, tmp_path, monkeypatch):
    init(tmp_path / "work", "coco")
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))
    handler = partial(SimpleHTTPRequestHandler, directory=data / "nikolaus/dataset_splits")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(nikolaus, "SOURCE", f"http://127.0.0.1:{server.server_port}")
        files = {split.lists_file(): split for split in splits(tmp_path / "work")}
        server.shutdown()
    assert len(files) == 4
    for file, split in files.items():
        theirs = SplitConfig("common", read_json(file)["heldout_pairs"], lists="published")
        assert theirs.lists_file() == split.lists_file() == file


@pytest.mark.data
def test_init_takes_a_copy_however_it_was_saved_but_no_other_lists(data, tmp_path):
    copy = shutil.copytree(data / "nikolaus", tmp_path / "copy", copy_function=shutil.copyfile)
    second = copy / "dataset_splits/dataset_splits_2.json"
    lists = read_json(second)
    lists["test_images_split"] = sorted(map(int, lists["test_images_split"]))
    second.write_text("\ufeff" + json.dumps(lists, indent=1), newline="\r\n")
    main(["init", str(tmp_path / "work"), "--profile", "coco", "--lists", str(copy)])
    names = [split.lists for split in splits(tmp_path / "work")]
    assert names == [f"data/lists/dataset_splits_{group}.json" for group in "1234"]
    assert read_json(tmp_path / "work" / names[1]) == lists

    lists["test_images_split"].pop()
    second.write_text(json.dumps(lists))
    for profile, folder, message in (
        ("coco", copy, r"dataset_splits_2\.json has other images than"),
        ("coco", copy / "synonyms", r"there is no dataset_splits_1\.json"),
        ("flickr8k", copy, "--lists is for the coco profile"),
    ):
        with pytest.raises(CaptioningError, match=message):
            init(tmp_path / "other", profile, lists=folder)
    assert not (tmp_path / "other").exists()


def test_other_pairs_have_no_published_lists():
    with pytest.raises(CaptioningError, match="for others, set lists to null"):
        SplitConfig("common", ["black_cat"], lists="published").held_out()
