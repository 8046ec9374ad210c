import json
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from toy import make_store

from captioning.base.errors import CaptioningError
from captioning.base.files import write_json
from captioning.batches.corpus import Corpus
from captioning.datasets import prepare
from captioning.datasets.dataset import Example, read_captions, read_images, write_dataset
from captioning.datasets.location import PrepareConfig, ScenesConfig
from captioning.datasets.published import coco
from captioning.datasets.published.coco import read_coco
from captioning.datasets.published.flickr8k import CAPTIONS, LISTS, read_flickr8k
from captioning.datasets.scenes import generate
from captioning.language.stored_parses import write_parses
from captioning.store import artifacts
from captioning.store.features import RegionStore

TOKENS = (
    "a.jpg#0\tA dog .\na.jpg#1\tNA\nb.jpg#0\tA cat\u2028naps\n"
    "c.jpg#0\tA bus\nd.jpg#0\tA man\ne.jpg.1#0\tGone\n"
)


@pytest.fixture
def flickr(tmp_path):
    root = tmp_path / "flickr"
    (root / "Flicker8k_Dataset").mkdir(parents=True)
    for name in "abcd":
        Image.new("L", (8, 8), ord(name)).save(root / f"Flicker8k_Dataset/{name}.jpg")
    for name, image in zip(LISTS.values(), "abc", strict=True):
        (root / name).write_text(f"{image}.jpg\n")
    (root / CAPTIONS).write_text(TOKENS)
    return root


def test_flickr8k_loads_as_published(flickr):
    loaded = read_flickr8k(flickr)
    assert [(e.id, e.captions, e.part, e.source) for e in loaded.examples] == [
        ("a.jpg", ["A dog .", "NA"], "train", "train"),
        ("b.jpg", ["A cat naps"], "val", "test"),
        ("c.jpg", ["A bus"], "test", "test"),
        ("d.jpg", ["A man"], None, "test"),
    ]
    assert list(loaded.left_out.values()) == [["e.jpg.1"]]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TOKENS,
        TOKENS.replace("\n", "\r\n\r\n"),
        TOKENS.replace("\t", ";"),
        '"' + TOKENS.strip().replace("\t", '"\t"').replace("\n", '"\n"') + '"',
        TOKENS.replace("\t", "  "),
        TOKENS.replace(".jpg", ".JPG"),
    ],
)
def test_a_token_file_saved_another_way_reads_the_same(flickr, saved):
    expected = read_flickr8k(flickr)
    (flickr / CAPTIONS).write_bytes(saved.encode())
    assert read_flickr8k(flickr) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (CAPTIONS, TOKENS.encode() + b"no number here", r"token\.txt, line 7"),
        (CAPTIONS, b"a.jpg#0\tok\nb.jpg#0\tcaf\xe9", "line 2: not UTF-8"),
        (CAPTIONS, b"a.jpg#0\tA dog\tremark", "line 1: .* no tab in it"),
        (LISTS["test"], b"a.jpg", "line 1: a.jpg is in the train list too"),
        (LISTS["test"], b"\nz.jpg", "line 2: z.jpg has no caption"),
        (LISTS["test"], b"e.jpg.1", r"lacks 1 of the listed images: e\.jpg\.1"),
        ("a.jpg", b"", r"more than one a\.jpg"),
    ],
)
def test_faults_in_flickr8k_are_named(flickr, name, content, message):
    (flickr / name).write_bytes(content)
    with pytest.raises(CaptioningError, match=message):
        read_flickr8k(flickr)


def test_a_download_is_unpacked_once_and_a_failure_says_what_to_do(flickr, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in flickr.rglob("*"):
            archive.write(path, path.relative_to(flickr))
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    Thread(target=server.serve_forever, daemon=True).start()

    def download(name, out):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setitem(prepare.PUBLISHED, "flickr8k", (read_flickr8k, [url]))
        prepare.prepare(PrepareConfig("flickr8k", download=True), tmp_path / out)
        return read_images(tmp_path / out)

    with server:
        write_json(tmp_path / "dataset_coco.json", {"images": []})
        for source in ("LISTS", "ORIGINAL"):
            url = f"http://127.0.0.1:{server.server_port}/dataset_coco.json"
            monkeypatch.setattr(coco, source, url)
        monkeypatch.setitem(prepare.PUBLISHED, "coco", (read_coco, []))
        with pytest.raises(CaptioningError, match=r"its SHA-256 is \w+, not 4cfd"):
            prepare.prepare(PrepareConfig("coco", download=True), tmp_path / "coco")
        with pytest.raises(CaptioningError, match=r"set prepare\.path"):
            download("missing.zip", "none")
        first = download("all.zip", "first")
        server.shutdown()
    assert first.ids == ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    assert download("all.zip", "second") == first


def test_coco_counts_restval_as_training_but_keeps_it_in_val2014s_pool(tmp_path):
    def entry(number, split, folder):
        (tmp_path / f"{number}.jpg").touch()
        return {
            "cocoid": number,
            "filename": f"{number}.jpg",
            "split": split,
            "filepath": folder,
            "sentences": [{"raw": "A dog \n"}],
        }

    images = [
        entry(1, "train", "train2014"),
        entry(2, "restval", "val2014"),
        entry(3, "test", "val2014"),
    ]
    (tmp_path / "dataset_coco.json").write_text(json.dumps({"images": images}))
    found = [(e.id, e.part, e.source) for e in read_coco(tmp_path).examples]
    assert found == [("1", "train", "train"), ("2", "train", "test"), ("3", "test", "test")]
    (tmp_path / "dataset_coco.json").write_text(json.dumps({"images": [*images, {"cocoid": 4}]}))
    with pytest.raises(CaptioningError, match="image 4"):
        read_coco(tmp_path)


def test_scenes_are_seeded_and_varied(tmp_path):
    first, again = (generate(ScenesConfig(20, 2), tmp_path / name).examples for name in "ab")
    assert first == again
    assert all(len(set(example.captions)) == 5 for example in first)
    assert all(
        (tmp_path / "a" / e.file).read_bytes() == (tmp_path / "b" / e.file).read_bytes()
        for e in first
    )


@pytest.fixture(scope="module")
def parsed(tmp_path_factory, parser):
    """Images 0 to 29 are the training pool. By threes: a black cat, a horse, neither."""
    folder = tmp_path_factory.mktemp("parsed")
    (folder / "image").touch()
    texts = ["The kitten is black.", "A brown horse.", "A cat on a black couch."]
    examples = [
        Example(
            str(i),
            "image",
            ["A room.", texts[i % 3]],
            *(("train",) * 2 if i < 30 else (("val", "test")[i % 2], "test")),
        )
        for i in range(39)
    ]
    write_dataset(folder, folder, examples, {"dataset": "test"})
    stored = read_captions(folder)
    write_parses(folder, stored.texts, stored.images, parser)
    return folder


def test_the_corpus_marks_entities(parsed):
    corpus = Corpus.read(parsed / "words.parquet")
    assert next(corpus.spelled([3])) == ["a", "brown", "horse"]
    assert corpus.is_entity[3].tolist() == [False, True, True]
    assert [corpus.lemmas[i] for i in corpus.entities[3]] == ["brown", "horse"]
    assert corpus.captions_of(np.array([2, 0])).values.tolist() == [4, 5, 0, 1]


def test_the_store_maps_shards_and_masks_what_is_missing(tmp_path):
    store = make_store(tmp_path, [np.full((1 + i % 3, 2), i + 0.5) for i in range(10)])
    features, mask = store.gather(np.array([9, 4]))
    assert features[..., 0].tolist() == [[9.5, 0], [4.5, 4.5]]
    assert mask.tolist() == [[True, False], [True, True]]
    assert store.gather(np.array([0, 3]))[1] is None
    assert not store[5].features.flags.owndata


@pytest.mark.parametrize("shard", ["00001.arrow", "00002.arrow"])
def test_a_cut_or_missing_shard_is_an_error(tmp_path, shard):
    make_store(tmp_path, np.ones((10, 3, 2)))
    (tmp_path / shard).write_bytes((tmp_path / shard).read_bytes()[:-20])
    with pytest.raises(CaptioningError, match=f"{shard} is damaged"):
        RegionStore(tmp_path)
    (tmp_path / shard).unlink()
    with pytest.raises(CaptioningError, match="lacks a shard"):
        RegionStore(tmp_path)


def test_features_beyond_fp16_are_refused(tmp_path):
    with pytest.raises(CaptioningError, match="not finite"):
        make_store(tmp_path, np.full((1, 1, 1), 1e6))


def test_a_table_of_another_kind_or_a_later_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(artifacts, "FORMAT_VERSION", 99)
        artifacts.write_table(tmp_path / "table", pa.table({"a": [1]}), "split", {})
    for kind, message in (("split", "format version 99"), ("images", "images files")):
        with pytest.raises(CaptioningError, match=message):
            artifacts.read_table(tmp_path / "table", kind)
