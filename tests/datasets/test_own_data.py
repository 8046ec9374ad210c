"""Caption files as people bring them, the split that is drawn for them, and `init`."""

import csv
import json
import struct
import zlib

import numpy as np
import pytest
from feature_files import write_table
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.caption_files import table, write

from captioning.base import textfiles
from captioning.base.errors import CaptioningError
from captioning.base.images import load_image
from captioning.base.textfiles import read_yaml
from captioning.cli import main
from captioning.datasets.caption_files import read_caption_file
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.datasets.own import read_own
from captioning.datasets.prepare import prepare
from captioning.datasets.published.flickr8k import read_flickr8k
from captioning.evaluation.files import read_references
from captioning.experiment.params import check_params
from captioning.workspace.creation import init

SAID = {"a.jpg": ["A dog, running", "NA"], "b 2.png": ['A "stop" sign']}
ROWS = [(name, text) for name, texts in SAID.items() for text in texts]


def lines(form):
    return "".join(form.format(name, text) + "\n" for name, text in ROWS)


CSV = table([("image", "caption"), *ROWS])
SAVED = {
    "plain.csv": CSV,
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n\r\n") + ",\r\n",
    "title.csv": f"sep=,\nMy pictures, with captions\n\n{CSV}",
    "joined.csv": table([("image", "caption"), ROWS[0], ("image", "caption"), *ROWS[1:]]),
    "excel.csv": table([("File Name", "TEXT"), *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
    "reversed.txt": table([("Description", "id", "photo"), *((t, 1, n) for n, t in ROWS)]),
    "wide.csv": table([("img", "caption_1", "caption_2"), *((n, *t) for n, t in SAID.items())]),
    "pandas.csv": table([("", "filename", "captions"), *((0, n, t) for n, t in SAID.items())]),
    "bare.tsv": lines("{}\t{}"),
    "results.csv": "image_name| comment_number| comment\n"
    + lines("{}| 0| {}").replace("| NA", " NA"),
    "token.txt": "Title\n" + lines("{}#0\t{}"),
    "token.csv": table([(f"{name}#0", text) for name, text in ROWS]),
    "metadata.jsonl": "\n\n".join(json.dumps({"file_name": n, "Text": t}) for n, t in ROWS),
    "lines.json": "\n".join(json.dumps({"image": n, "caption": t}) for n, t in SAID.items()),
    "records.json": json.dumps([{"image": n, "captions": t} for n, t in SAID.items()], indent=1),
    "mapping.json": json.dumps(SAID),
    "karpathy.json": json.dumps(
        {"images": [{"filename": n, "sentences": [{"raw": t} for t in SAID[n]]} for n in SAID]}
    ),
    "coco.json": json.dumps(
        {
            "images": [{"id": name, "file_name": name} for name in SAID],
            "annotations": [{"image_id": name, "caption": text} for name, text in ROWS],
        }
    ),
}


def said(path):
    return {entry.file: entry.captions for entry in read_caption_file(path).entries}


@pytest.mark.parametrize("name", SAVED)
def test_every_layout_reads_the_same(tmp_path, capsys, name):
    path = write(tmp_path / name, SAVED[name])
    assert said(path) == read_references(path) == SAID
    main(["inspect", str(path), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("images", "captions", "words", "left_out")] == [2, 3, 7, {}]


@given(
    st.lists(st.text("ab ,;|\t\"'\n#0", max_size=12).map("x{}x".format), min_size=1, max_size=4),
    st.sampled_from(",;|\t"),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, texts, separator):
    rows = [("image", "caption"), *(("a.jpg", text) for text in texts)]
    path = write(tmp_path_factory.getbasetemp() / "any.csv", table(rows, delimiter=separator))
    assert said(path) == {"a.jpg": [" ".join(text.split()) for text in texts]}


def test_a_stray_quote_between_tabs_swallows_no_row(tmp_path):
    path = write(tmp_path / "c.tsv", 'image\tcaption\na.jpg\t"Open says it\nb.jpg\tA 12"\n')
    assert said(path) == {"a.jpg": ['"Open says it'], "b.jpg": ['A 12"']}


def test_a_split_is_the_same_in_any_unicode_form(tmp_path):
    rows = [("image", "caption", "split"), ("a.jpg", "A", "train"), ("a.jpg", "B", "ｔｒａｉｎ")]
    (image,) = read_caption_file(write(tmp_path / "c.csv", rows)).entries
    assert (image.split, image.captions) == ("train", ["A", "B"])


def test_what_is_left_out_is_named(tmp_path, capsys):
    path = write(tmp_path / "c.csv", "image,caption\na.jpg,A dog\nb.jpg,\nc.jpg.1,Gone\na.jpg,...")
    main(["inspect", str(path)])
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "  empty captions (2): c.csv, line 3, c.csv, line 5",
        "  images with no caption (1): b.jpg",
        "  captioned names that are no picture's (1): c.jpg.1",
    ]
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
        "annotations": [{"image_id": "1", "caption": "A dog"}, {"image_id": 3, "caption": "A cat"}],
    }
    assert read_caption_file(write(tmp_path / "c.json", json.dumps(coco))).left_out == {
        "captions for an id that the list of images lacks": ["c.json, entry 2"],
        "images with no caption": ["b.jpg"],
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.csv", "", "is empty"),
        ("c.csv", "image,caption\n", "has no caption"),
        ("c.csv", "a,b\nx.jpg,A dog", "no header that names an image column"),
        ("c.csv", "image,caption\na.jpg,A dog, running", "line 2: expected 2 fields"),
        ("c.csv", 'image,caption\na.jpg,"A dog\nb.jpg,A 12"', "line 2: a quotation mark is not"),
        ("c.csv", "image,caption\n,A dog", "line 2: the image's name is missing"),
        ("c.csv", "image,text,comment\na.jpg,A,B", "line 1: both text and comment"),
        ("c.csv", "image,caption,split\na.jpg,A,tset", "line 2: the split is 'tset'"),
        ("c.csv", "image,caption,split\na.jpg,A,val\na.jpg,B,test", "line 3: .* in val above"),
        ("c.csv", "image,caption\na.jpg," + "a" * 10_001, "line 2: .* the limit is 10,000"),
        ("c.csv", f'image,caption\na.jpg,"{"a" * 200_000}"', "line 2 .* is 10,000"),
        ("c.csv", CSV.encode("utf-16"), "save it as UTF-8"),
        ("c.jsonl", '{"file_name": "a.jpg", "text": "A"}\n\n{"file', "line 3: not JSON"),
        ("c.jsonl", '{"file_name": "a.jpg", "text": 5}', "line 1: a caption must be text"),
        ("c.json", '{"a": 1}', "expected COCO's captions"),
    ],
    ids=range(15),
)
def test_a_fault_is_named_with_its_line(tmp_path, name, text, message):
    with pytest.raises(CaptioningError, match=message):
        read_caption_file(write(tmp_path / name, text))


def test_limits_are_checked_before_anything_is_read(tmp_path):
    with (tmp_path / "c.csv").open("wb") as file:
        file.truncate(textfiles.MAX_BYTES + 1)
    with pytest.raises(SystemExit, match="limit of 1 GiB"):
        main(["inspect", str(tmp_path / "c.csv")])
    for side in (9000, 30000):  # below Pillow's own limit, and above; neither file has pixels
        header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
        chunks = [
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
            for chunk in (header, b"IDAT")
        ]
        with pytest.raises(CaptioningError, match=r"limit (is|of) 80,000,000"):
            load_image(write(tmp_path / "big.png", b"\x89PNG\r\n\x1a\n" + b"".join(chunks)))


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "images", "captions"),
    [
        ("formats/flickr30k_results.csv", 4, 20),
        ("formats/flickr8k_kaggle_captions.txt", 20, 100),
        ("formats/karpathy_flickr8k.json", 12, 60),
        ("coco/sample/annotations/captions_val2017.json", 40, 200),
        ("flickr8k/Flickr8k.token.txt", 8091, 40455),
    ],
)
def test_real_files_load_as_published(data, name, images, captions):
    found = said(data / name)
    assert (len(found), sum(map(len, found.values()))) == (images, captions)


def picture(path, seed, side=96):
    path.parent.mkdir(parents=True, exist_ok=True)
    blobs = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    Image.fromarray(blobs).resize((side, side)).save(path)


@pytest.fixture
def own(tmp_path):
    for number in range(20):
        picture(tmp_path / f"own/images/{number}.png", number)
    rows = [(f"{n}.png", f"Picture {n}") for n in range(20) for _ in range(1 + n % 3)]
    write(tmp_path / "own/captions.csv", table([("image", "caption"), *rows]))
    write(tmp_path / "own/readme.txt", b"Caf\xe9")
    return tmp_path / "own"


def parts(folder, **config):
    loaded = read_own(PrepareConfig("own", str(folder), **config))
    return {example.file: example.part for example in loaded.examples}


def test_the_drawn_split_is_seeded_and_ignores_the_order_of_rows(own):
    first = parts(own)
    assert [list(first.values()).count(part) for part in ("train", "val", "test")] == [16, 2, 2]
    assert parts(own, seed=1) != first
    header, *rows = (own / "captions.csv").read_text().splitlines()
    write(own / "captions.csv", "\n".join([header, *reversed(rows)]))
    assert parts(own) == first


def test_copies_stay_on_one_side_even_if_saved_again(own):
    with (own / "captions.csv").open("a") as file:
        for number in range(20):
            picture(own / f"copies/c{number}.jpg", number, side=150)
            file.write(f"c{number}.jpg,A copy\n")
    found = parts(own, val=0.3, test=0.3)
    assert all(found[f"images/{n}.png"] == found[f"copies/c{n}.jpg"] for n in range(20))
    assert list(found.values()).count("test") == 12


def test_folders_give_parts_and_the_missing_one_is_drawn_from_training(tmp_path):
    for part, count, first in (("train", 8, 0), ("test", 3, 8)):
        for number in range(count):
            picture(tmp_path / f"{part}/{number}.png", first + number)
        records = [json.dumps({"file_name": f"{n}.png", "text": part}) for n in range(count)]
        write(tmp_path / part / "metadata.jsonl", "\n".join(records))
    examples = read_own(PrepareConfig("own", str(tmp_path))).examples
    assert all(e.id == e.file and e.file.startswith(e.captions[0]) for e in examples)
    assert sorted((e.captions[0], e.part, e.source) for e in examples) == [
        *[("test", "test", "test")] * 3,
        *[("train", "train", "train")] * 6,
        *[("train", "val", "test")] * 2,
    ]


def test_missing_pictures_are_left_out_and_broken_ones_all_named(own):
    (own / "images/3.png").unlink()
    loaded = read_own(PrepareConfig("own", str(own)))
    assert loaded.left_out == {"captioned images that have no file": ["3.png"]}
    for number in (4, 5):
        path = own / f"images/{number}.png"
        write(path, path.read_bytes()[:200])
    with pytest.raises(CaptioningError, match=r"(?s)4\.png.*5\.png"):
        parts(own)


def test_two_files_for_the_same_pictures_and_too_few_pictures_are_refused(own):
    few = write(own / "few.csv", "image,caption\n0,A\nimages\\1.PNG,B\n")
    with pytest.raises(CaptioningError, match=r"both .*captions\.csv and .*few\.csv"):
        parts(own)
    with pytest.raises(CaptioningError, match="2 images, of which 2 differ, are too few"):
        parts(own, captions=[str(few)])


@pytest.mark.parametrize("profile", ["flickr8k", "coco"])
def test_init_fits_the_profile_to_the_data(own, tmp_path, profile):
    notes = init(tmp_path / "work", profile, own)
    assert "20 images: 16 to train, 2 to validate and 2 to test." in notes
    params = check_params(read_yaml(tmp_path / "work/params.yaml"))
    assert params.prepare == PrepareConfig("own", str(own), captions=[str(own / "captions.csv")])
    assert (list(params.splits), list(params.models)) == (["standard"], ["updown", "analogy"])
    assert params.vocabulary.min_count == params.entities.min_images == 1
    assert not (params.seeds or params.variants or params.outside)


@pytest.mark.data
def test_imported_features_leave_no_variant_of_the_backbone(data, tmp_path):
    images = [example.id for example in read_flickr8k(data / "flickr8k").examples]
    features = write_table(tmp_path / "f.tsv", images)
    init(tmp_path / "work", "flickr8k", data / "flickr8k", features=features)
    variants = check_params(read_yaml(tmp_path / "work/params.yaml")).variants
    assert variants and not any(variant.regions for variant in variants.values())


def test_a_workspace_may_lie_beside_the_caption_file(own, monkeypatch):
    init(own / "work", "flickr8k", own / "captions.csv")
    monkeypatch.chdir(own / "work")
    config = check_params(read_yaml(own / "work/params.yaml")).prepare
    assert (config.path, config.captions) == (str(own / "images"), ["data/captions.csv"])
    prepare(config, own / "work/out")
    assert len(read_images(own / "work/out").ids) == 20


def test_a_fault_in_the_data_makes_no_workspace(own, tmp_path):
    write(own / "captions.csv", "picture_of,says\na,b")
    with pytest.raises(CaptioningError, match=r"(?s)no caption file under.*has no header"):
        init(tmp_path / "work", "flickr8k", own)
    alone = write(tmp_path / "alone/c.csv", CSV)
    with pytest.raises(CaptioningError, match=r"none of the pictures .* --images"):
        init(tmp_path / "work", "flickr8k", alone)
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize("profile", ["flickr8k", "coco"])
def test_with_features_the_pictures_are_optional(own, tmp_path, profile):
    for name in ("bu_att", "bu_box"):
        (tmp_path / name).mkdir()
        for image in range(20):
            np.save(tmp_path / name / str(image), [[0, 0, 4, 4]])
    init(tmp_path / "with", profile, own, features=tmp_path / "bu_att")
    params = check_params(read_yaml(tmp_path / "with/params.yaml"))
    assert params.prepare.pictures and params.regions.imported.boxes == str(tmp_path / "bu_box")
    (own / "images/0.png").unlink()
    init(tmp_path / "without", profile, own, features=tmp_path / "bu_att")
    params = check_params(read_yaml(tmp_path / "without/params.yaml"))
    assert (params.prepare.pictures, params.report.gallery) == (False, 0)
    assert params.prepare.path == str(own / "images")  # where `prepare` looks for copies
    assert (params.regions.backend, params.prototypes.retriever) == ("imported", "vse")
    assert params.models["analogy"].systems["analogy_rank"].rerank == "vse"


@pytest.mark.parametrize("profile", ["demo", "flickr8k", "coco"])
def test_init_adds_the_ablations_on_request(tmp_path, profile):
    main(["init", str(tmp_path), "--profile", profile, "--ablations"])
    models = check_params(read_yaml(tmp_path / "params.yaml")).models
    assert {"analogy_k1", "modules_noisy_or"} <= models.keys()


@pytest.mark.parametrize(
    ("text", "cause"), [("第{}只黑狗在草地上奔跑", "Chinese"), ("A dog", "same")]
)
def test_captions_on_which_cider_means_nothing_make_no_workspace(own, tmp_path, text, cause):
    rows = "".join(f"{n}.png,{text.format(n)}\n" for n in range(20))
    write(own / "captions.csv", f"image,caption\n{rows}")
    with pytest.raises(CaptioningError, match=f"{cause}.*cannot use this data"):
        init(tmp_path / "work", "flickr8k", own)
