"""`captioning split`."""

import io
import json
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from support.caption_files import picture_bytes, write

from captioning.base.textfiles import read_json
from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.cli import main
from captioning.datasets.caption_files import read_caption_file
from captioning.datasets.dataset import PARTS, read_images
from captioning.datasets.location import PrepareConfig
from captioning.datasets.prepare import prepare
from captioning.evaluation.files import read_references
from captioning.language import cache
from captioning.language.parsers import ParseConfig
from captioning.reporting.overview import inspect_file

TEXTS = ["A black dog runs, fast", "The dog is black", "A dog by a black car", "A red bus"]
# Four of each caption to train on, and two on the evaluation side.
IMAGES = [
    (f"{n}.png", [f"Picture {n}", TEXTS[n % 4]], "train" if n < 16 else "val" if n < 20 else "test")
    for n in range(24)
]
SETS = {
    "train": {n for n in range(16) if n % 4 == 3},
    "val": {n for n in range(16) if n % 4 < 2},
    "test": {16, 17, 20, 21},
    "test_with_nouns": {16, 17, 18, 20, 21, 22},
}
ROWS = [(name, text, part) for name, texts, part in IMAGES for text in texts]
RECORDS = [
    {"image": name, "captions": texts, "split": part, "x": 1} for name, texts, part in IMAGES
]


def each_part(make):
    chosen = {p: [(n, t) for n, t, part in IMAGES if part == p] for p in ("train", "val", "test")}
    return {name: inner for part, own in chosen.items() for name, inner in make(part, own).items()}


def with_texts(images, folder=""):
    files = {f"{folder}{name}": picture_bytes(int(name[:-4])) for name, _ in images}
    return files | {f"{folder}{name[:-4]}.txt": "\n".join(texts) for name, texts in images}


LAYOUTS = {
    "c.csv": [("image", "caption", "split", "x"), *((*row, 1) for row in ROWS)],
    "c.jsonl": RECORDS,
    "c.json": {"version": 2, "data": RECORDS},
    "columns.json": {key: [record[key] for record in RECORDS] for key in RECORDS[0]},
    "c.parquet": [{**r, "jpg": picture_bytes(n)} for n, r in enumerate(RECORDS)],
    "karpathy.json": {
        "images": [
            {"filename": name, "split": part, "sentences": [{"raw": t} for t in texts]}
            for name, texts, part in IMAGES
        ]
    },
    "coco.json": {
        "images": [{"id": int(n[:-4]), "file_name": n, "split": part} for n, _, part in IMAGES],
        "annotations": [{"image_id": int(name[:-4]), "caption": text} for name, text, _ in ROWS],
    },
    "texts": each_part(lambda part, own: with_texts(own, f"{part}/")),
    "shards": each_part(lambda part, own: {f"{part}.tgz": with_texts(own)}),
    "mappings": each_part(lambda part, own: {f"{part}.json": dict(own)}),
    "tokens": each_part(
        lambda part, own: {f"{part}.txt": "".join(f"{n}#0\t{t}\n" for n, ts in own for t in ts)}
    ),
}


@pytest.fixture(autouse=True)
def loaded_once(monkeypatch, parser):
    monkeypatch.setattr(cache, "Parser", lambda _: parser)


def split(data, out, *options):
    main(["split", str(data), "--out", str(out), *(options or ("--pairs", "black_dog")), "--json"])


def workspace(folder, **prepare):
    params = {"parse": {}, "prepare": {"dataset": "own", **prepare}}
    return write(folder, {"dvc.yaml": "", "params.yaml": json.dumps(params)})


def numbers(path):
    found = sorted(read_references(path).values(), key=lambda texts: int(texts[0].split()[1]))
    assert all(texts in [texts for _, texts, _ in IMAGES] for texts in found)
    return {int(texts[0].split()[1]) for texts in found}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_sets_are_written_as_coco_and_in_the_datas_own_layout(tmp_path, capsys, name):
    data, out = write(tmp_path / name, LAYOUTS[name]), tmp_path / "out"
    split(data, out)
    found = json.loads(capsys.readouterr().out)
    assert found["pairs"] == {"black_dog": {"val": 8, "test": 4}}
    for key, expected in SETS.items():
        assert numbers(out / f"{key}.json") == numbers(out / f"own/{key}{data.suffix}") == expected
        assert len(COCO(out / f"{key}.json").imgs) == found[key] == len(expected)
    if data.is_file():
        whole = out / f"own/all{data.suffix}"
        assert inspect_file(whole)["splits"] == {"train": 4, "val": 8, "test": 4}
        assert read_caption_file(whole).layout == read_caption_file(data).layout


def test_the_sets_are_those_that_a_workspace_draws(tmp_path, parser):
    images = [(f"{n}.png", [TEXTS[n % 4]]) for n in range(60)]
    data, dataset = write(tmp_path / "data", with_texts(images)), tmp_path / "w/artifacts/dataset"
    prepare(PrepareConfig("own", str(data)), dataset)
    files = read_images(dataset).files
    drawn = make_split("s", SplitConfig("common", ["black_dog"]), dataset, ParseConfig())
    for given in (data, workspace(tmp_path / "w", path="moved")):  # which has only its tables
        split(given, out := tmp_path / f"{given.name}-out")
        for part in PARTS:
            written = {image["file_name"] for image in read_json(out / f"{part}.json")["images"]}
            assert written == {files[row] for row in drawn.part(part)}


def with_copies():
    """Forty pictures, each twice: the second time smaller, as a JPEG, and for some mirrored."""
    pictures, rows = {}, [("image", "caption")]
    for n in range(40):
        copy, picture = io.BytesIO(), Image.open(io.BytesIO(picture_bytes(n))).resize((64, 64))
        (ImageOps.mirror(picture) if n % 3 else picture).save(copy, "jpeg", quality=95)
        pictures |= {f"{n}_first.png": picture_bytes(n), f"{n}_again.jpg": copy.getvalue()}
        rows += [(f"{n}_first.png", TEXTS[n % 2]), (f"{n}_again.jpg", TEXTS[3])]
    return pictures, rows


def pictures_by_set(out):
    found = {key: read_json(out / f"{key}.json")["images"] for key in SETS}
    return {
        key: {Path(image["file_name"]).name.partition("_")[0] for image in images}
        for key, images in found.items()
    }


@pytest.mark.parametrize(
    "way", "file folder images annotations paths tar parquet workspace features".split()
)
def test_no_copy_crosses_the_split_however_the_data_is_named(tmp_path, capsys, way):
    (pictures, rows), options = with_copies(), []
    rows += [(f"{n}_alone.png", TEXTS[3]) for n in range(40, 50)]
    pictures |= {f"{n}_alone.png": picture_bytes(n) for n in range(40, 50)}
    top = write(tmp_path / "top", {"images": pictures})
    if way in ("file", "folder", "workspace", "features"):
        data = write(top / "c.csv", rows) if way == "file" else write(top, {"c.csv": rows})
        if way in ("workspace", "features"):
            data = workspace(tmp_path / "w", path=str(top), pictures=way == "workspace")
    elif way == "annotations":
        data = write(top / "annotations", {"c.csv": rows})
    elif way == "images":
        data, options = write(tmp_path / "text/c.csv", rows), ["--images", str(top)]
    elif way == "paths":
        moved = [(f"../top/images/{name}", text) for name, text in rows[1:]]
        data = write(tmp_path / "text/c.csv", [rows[0], *moved])
    elif way == "tar":
        data = write(tmp_path / "c.tar", pictures | {f"{n[:-4]}.txt": t for n, t in rows[1:]})
    else:
        records = [{"file_name": n, "jpg": pictures[n], "caption": t} for n, t in rows[1:]]
        data = write(tmp_path / "c.parquet", records)
    split(data, tmp_path / "out", "--pairs", "black_dog", *options)
    assert json.loads(capsys.readouterr().out)["copies_not_checked"] == 0
    sets = pictures_by_set(tmp_path / "out")
    assert sets["train"] <= set(map(str, range(40, 50)))
    assert sets["test"] and not sets["val"] & sets["test_with_nouns"]


@pytest.mark.parametrize(("kept", "unchecked"), [(0, 80), (70, 10)])
def test_the_output_counts_the_images_whose_copies_were_not_checked(
    tmp_path, capsys, kept, unchecked
):
    pictures, rows = with_copies()
    data = write(tmp_path / "data", {"c.csv": rows, **dict(list(pictures.items())[:kept])})
    main(["split", str(data / "c.csv"), "--out", str(tmp_path / "out"), "--pairs", "black_dog"])
    said = capsys.readouterr()
    assert f"Copies were not checked for {unchecked} images." in said.out
    assert f"not checked for {unchecked} of 80 images" in said.err
    assert min(map(int, pictures_by_set(tmp_path / "out")["train"])) >= kept // 2


def test_a_given_split_that_parts_copies_trains_on_none_of_them(tmp_path):
    pictures = {name: picture_bytes(n) for n, (name, _, _) in enumerate(IMAGES)}
    pictures["3.png"] = pictures["0.png"] = pictures["20.png"]
    data = write(tmp_path / "data", {"c.csv": LAYOUTS["c.csv"], **pictures})
    split(data / "c.csv", tmp_path / "out")
    for key, copy in (("train", 3), ("val", 0), ("test", None)):
        assert numbers(tmp_path / f"out/{key}.json") == SETS[key] - {copy}


def test_a_workspace_gives_its_data_as_it_is_now(tmp_path):
    data = write(tmp_path / "data", with_texts([(f"{n}.png", [TEXTS[n % 4]]) for n in range(60)]))
    prepare(PrepareConfig("own", str(data)), tmp_path / "w/artifacts/dataset")
    for text in data.glob("*.txt"):
        text.write_text(text.read_text().replace("bus", "van"))
    split(workspace(tmp_path / "w", path=str(data)), tmp_path / "out")
    assert {texts[0] for texts in read_references(tmp_path / "out/train.json").values()} == {
        "A red van"
    }


def test_other_columns_and_keys_stay(tmp_path):
    split(write(tmp_path / "c.csv", LAYOUTS["c.csv"]), tmp_path / "a")
    assert (tmp_path / "a/own/val.csv").read_text().splitlines()[:3] == [
        "image,caption,split,x",
        "0.png,Picture 0,val,1",
        '0.png,"A black dog runs, fast",val,1',
    ]
    split(write(tmp_path / "c.json", LAYOUTS["c.json"]), tmp_path / "b")
    kept = [RECORDS[n] for n in sorted(SETS["train"])]
    assert read_json(tmp_path / "b/own/train.json") == {"version": 2, "data": kept}


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("out", ("--pairs", "white_cat"), "leave 0 val images"),
        ("out", ("--pairs", "blak_dog"), "did you mean black"),
        ("out", ("--pairs", ","), "at least one pair"),
        ("out", ("--group", "9"), "no group 9"),
        ("data", (), "not an empty folder"),
        ("data/out", (), "inside the data folder"),
    ],
)
def test_a_fault_writes_nothing(tmp_path, out, options, message):
    data = write(tmp_path / "data", {"c.csv": LAYOUTS["c.csv"]})
    with pytest.raises(SystemExit, match=message):
        split(data, tmp_path / out, *options)
    assert set(tmp_path.rglob("*")) == {data, data / "c.csv"}
