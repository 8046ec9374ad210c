"""Captions under keys of their own, and in workbooks, Arrow folders and HEIC or AVIF pictures."""

import json
import shlex

import pytest
from PIL import Image
from support.caption_files import picture_bytes, write

from captioning.base.errors import CaptioningError
from captioning.base.images import load_image
from captioning.datasets.caption_files import read_caption_file
from captioning.datasets.keys.paths import values_at
from captioning.datasets.rows import ReadOptions
from captioning.evaluation.files import read_references, read_results
from captioning.reporting.overview import inspect_file

SAID = {"a.jpg": ["A dog runs.", "A puppy plays."], "b.jpg": ["A red bus.", "A parked bus."]}
ROWS = [(name, text) for name, texts in SAID.items() for text in texts]
LANGUAGES = [
    {"image/key": n, "de": {"caption": [f"Ein Bild mit der Nummer {n}"]}, "en": {"caption": t}}
    for n, t in SAID.items()
]
REGIONS = [
    {"regions": [{"region_id": 1, "phrase": t, "image_id": n} for n, t in ROWS]},
    {"regions": []},
]
STUDIO = [
    {"id": 1, "data": {"image": n}, "annotations": [{"result": [{"value": {"text": t}}]}]}
    for n, t in SAID.items()
]
OWN = [{"bild": n, "says": t} for n, t in ROWS]
LAYOUTS = [
    ("c.jsonl", LANGUAGES, "image/key", "en.caption"),
    ("c.parquet", LANGUAGES, "image/key", "en.caption"),
    (
        "c.jsonl",
        [{"image": n, "prefix": "caption en", "suffix": t} for n, t in ROWS],
        "image",
        "suffix",
    ),
    ("c.json", REGIONS, "regions[].image_id", "regions[].phrase"),
    ("c.json", STUDIO, "data.image", "annotations[].result[].value.text"),
    ("c.json", {"version": "1", "entries": OWN}, "bild", "says"),
    ("c.json", {"result": {"items": [{"image": n, "says": t} for n, t in ROWS]}}, None, "says"),
    ("c.json", {"data": OWN}, "data[].bild", "data[].says"),
    ("c.json", {"annotations": OWN}, "BILD", "Says"),
    ("c.json", {n: {"en": {"says": t}} for n, t in SAID.items()}, None, "en.says"),
    (
        "c.json",
        {
            "images": [{"id": name, "file_name": name} for name in SAID],
            "annotations": [{"image_id": n, "says": t} for n, t in ROWS],
        },
        None,
        "says",
    ),
    ("c.csv", [("My pictures",), ("bild", "says"), *ROWS], "bild", "says"),
    ("c.tsv", [("bild", "en.says"), *ROWS], "bild", "en.says"),
    ("c.xlsx", [("bild", "says"), *ROWS], "bild", "says"),
    ("d", {"c.jsonl": OWN, "notes.txt": "Some notes"}, "bild", "says"),
    (
        "d",
        dict.fromkeys(SAID, b"") | {f"{n}.json": {"meta": {"says": t}} for n, t in SAID.items()},
        None,
        "meta.says",
    ),
]


@pytest.mark.parametrize(("name", "content", "image", "caption"), LAYOUTS, ids=range(len(LAYOUTS)))
def test_keys_say_where_the_text_is_and_the_error_offers_them(
    tmp_path, name, content, image, caption
):
    path = write(tmp_path / name, content)
    assert read_references(path, ReadOptions(image, caption)) == SAID
    with pytest.raises(CaptioningError, match="These keys hold text") as error:
        read_references(path)
    words = shlex.split(str(error.value).splitlines()[-1])
    offered = dict(zip(words[::2], words[1::2], strict=True))
    options = ReadOptions(offered.get("--image-key"), offered["--caption-key"])
    assert read_references(path, options) == SAID
    with pytest.raises(CaptioningError, match="no key nothing"):
        read_references(path, ReadOptions(image, "nothing"))


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("a.b", [1, 2, 3]),
        ("a[].b[]", [1, 2, 3]),
        ("$.a[*].b", [1, 2, 3]),
        ("a[1].b", [3]),
        ("a.0.b.1", [2]),
        ("c.d.e", [4]),
        ("f.g", [5]),
        ("a[2].b", []),
        ("a.b.c", []),
    ],
)
def test_dotted_paths(path, found):
    record = {"a": [{"b": [1, 2]}, {"b": 3}], "c.d": {"e": 4}, "f": '{"g": 5}'}
    assert values_at(record, path) == found


def test_a_path_leads_into_a_tables_cell(tmp_path):
    rows = [("image", "meta"), *((n, json.dumps({"en": t})) for n, t in SAID.items())]
    assert read_references(write(tmp_path / "c.csv", rows), ReadOptions(None, "meta.en")) == SAID


def test_textcaps():
    rest = {"caption_id": 1, "caption_tokens": ["<s>", "A"], "reference_strs": ["A", "B"]}
    data = [{"image_id": "a1", "caption_str": "A red sign.", **rest}]
    assert read_references({"dataset_name": "textcaps", "data": data}) == {"a1": ["A red sign."]}


def test_docci(tmp_path):
    records = [
        {"example_id": s, "split": s, "image_file": f"{s}.jpg", "description": "A dog runs. " * 100}
        for s in ("train", "qual_dev", "qual_test", "extra")
    ]
    found = inspect_file(write(tmp_path / "docci.jsonlines", records).parent)
    assert (found["words"], found["splits"]) == (
        1200,
        {"extra": 1, "test": 1, "train": 1, "val": 1},
    )


@pytest.mark.parametrize("first", ["http://h.org/a.jpg?w=1,2&v=b.png#x", "https://h.org/img?id=7"])
@pytest.mark.parametrize("name", ["c.tsv", "c.csv", "c.xlsx"])
def test_a_first_row_with_an_address_is_data(tmp_path, name, first):
    rows = [("a photo, text, and more", first), ("A bus", "http://h.org/b.jpg")]
    assert read_references(write(tmp_path / name, rows)) == {url: [text] for text, url in rows}


def test_a_title_with_an_address_is_no_row(tmp_path):
    rows = [("Source", "https://h.org"), ("image", "caption"), *ROWS]
    assert read_references(write(tmp_path / "c.csv", rows)) == SAID


@pytest.mark.parametrize("number", ["11.0", "11.00", "11,0", "1.1E+01", "1.100000000000e+01", 11.0])
@pytest.mark.parametrize("name", ["c.csv", "c.json", "c.xlsx"])
def test_an_id_that_a_spreadsheet_saved_is_whole(tmp_path, name, number):
    record = {"image_id": number, "caption": "A dog"}
    path = write(tmp_path / name, [record] if name == "c.json" else [list(record), record.values()])
    assert read_references(path) == read_results(path) == {"11": ["A dog"]}
    assert read_results(write(tmp_path / "r.tsv", [record.values()])) == {"11": ["A dog"]}


def test_an_id_that_a_spreadsheet_rounded_is_an_error(tmp_path):
    with pytest.raises(CaptioningError, match="line 2: a spreadsheet rounded"):
        read_references(write(tmp_path / "c.csv", "image_id,caption\n1.23457E+11,A dog"))


@pytest.mark.parametrize(
    "book",
    [
        ROWS,
        [("image", "caption", "caption"), *((name, *texts) for name, texts in SAID.items())],
        [("My pictures",), (), ("", "File Name", "TEXT"), *(("", *row) for row in ROWS)],
        {"Notes": [("Made in May",)], "Captions": [("image", "caption"), *ROWS]},
        {"train": [("image", "caption"), *ROWS[:2]], "Test": [("image", "caption"), *ROWS[2:]]},
    ],
)
def test_a_workbook(tmp_path, book):
    write(tmp_path / "~$c.xlsx", "Excel's lock")
    assert read_references(write(tmp_path / "c.xlsx", book)) == read_references(tmp_path) == SAID


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"A": ROWS, "B": ROWS}, "the sheets A and B all have captions"),
        ([("image", "caption"), ("", "A dog")], "sheet A, row 2"),
        ("image,caption", "cannot read the workbook"),
        ([], "is empty"),
    ],
)
def test_a_workbooks_fault_is_named(tmp_path, book, message):
    with pytest.raises(CaptioningError, match=message):
        read_references(write(tmp_path / "c.xlsx", book))


def saved(names, seed):
    """As `save_to_disk` writes a data set, with what an earlier `map` left there."""
    rows = [{"image": {"bytes": picture_bytes(seed), "path": n}, "text": SAID[n]} for n in names]
    return {
        "data-00000-of-00001.arrow": rows,
        "cache-0a1b2c.arrow": rows,
        "state.json": {"_data_files": [{"filename": "data-00000-of-00001.arrow"}], "_split": None},
        "dataset_info.json": {"citation": "", "description": "Dogs", "features": {}},
    }


def test_a_folder_from_save_to_disk(tmp_path):
    files = {"train": saved(["a.jpg"], 0), "test": saved(["b.jpg"], 1)}
    folder = write(tmp_path / "d", files | {"dataset_dict.json": {"splits": list(files)}})
    assert read_references(folder) == read_results(folder) == SAID
    assert inspect_file(folder)["splits"] == {"test": 1, "train": 1}
    shard = folder / "train/data-00000-of-00001.arrow"
    with pytest.raises(CaptioningError, match="cannot read the Arrow file"):
        read_caption_file(write(shard, shard.read_bytes()[:-99]))


@pytest.mark.parametrize("name", ["a.heic", "a.HEIF", "a.avif"])
def test_heic_and_avif_pictures_are_read_upright_and_other_formats_counted(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6  # a phone held upright
    Image.new("RGB", (64, 32), "red").save(tmp_path / name, exif=exif.tobytes())
    picture = load_image(tmp_path / name)
    assert picture.size == (32, 64) and picture.getpixel((9, 9)) == pytest.approx(
        (255, 0, 0), abs=4
    )
    write(tmp_path, {"a.txt": "Red", "b.jpg": picture_bytes(0), "b.txt": "Blobs", "c.jxl": b""})
    found = inspect_file(tmp_path)
    assert found["images"] == 2
    assert found["left_out"] == {"pictures in a format that is not read": ["c.jxl"]}
    with pytest.raises(CaptioningError, match="cannot read the image"):
        load_image(write(tmp_path / name, (tmp_path / name).read_bytes()[:-70]))
