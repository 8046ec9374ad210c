"""What other tools write: printed lists, conversations, a text for each picture, Parquet and tar."""

import json
import tarfile

import numpy as np
import pytest
from support.caption_files import picture_bytes, table, write

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.cli import main
from captioning.datasets.dataset import read_captions, read_images, read_lists
from captioning.datasets.location import PrepareConfig
from captioning.datasets.prepare import prepare
from captioning.evaluation.files import read_references
from captioning.experiment.given_data import read_data
from captioning.experiment.params import check_params
from captioning.reporting.overview import inspect_file
from captioning.workspace.creation import init

TWO = ["A dog's run, fast", 'A "puppy" plays ' + "on and " * 9 + "on"]  # NumPy breaks the line
SAID = {f"p{n}": [f"A dog number {n}", f"A puppy, number {n}"] for n in range(8)}
PICTURES = {name: picture_bytes(seed) for seed, name in enumerate(SAID)}


def captions(path):
    return sorted(read_references(path).values())


@pytest.mark.parametrize(
    "cell",
    [
        str(np.array(TWO)),
        str(np.array(TWO, object)),
        repr(np.array(TWO, object)),
        repr(np.array(TWO)),
        str(np.array([TWO])),
        str(list(np.array(TWO))),
        str(TWO),
        str(tuple(TWO)),
        json.dumps(TWO),
        str(TWO).replace(" ", "\xa0") + "\0",
        json.dumps([f"\x1b[32m{text}\x1b[0m" for text in TWO]),
        str([{"raw": text, "tokens": ["a"]} for text in TWO]),
        str(np.array([{"caption": text} for text in TWO])),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("name", ["c.csv", "c.jsonl", "c.parquet"])
def test_a_printed_list_is_a_list(tmp_path, name, cell):
    record = {"image": "a.jpg", "caption": cell}
    content = [record.keys(), record.values()] if name == "c.csv" else [record]
    assert captions(write(tmp_path / name, content)) == [TWO]


def test_a_printed_list_inside_a_list_is_a_list():
    assert captions({"a.jpg": ["['A dog' 'A puppy']"]}) == [["A dog", "A puppy"]]


@pytest.mark.parametrize("name", ["c.csv", "c.xlsx", "c.json", "c.parquet"])
def test_every_format_reads_numbered_names_and_empty_columns_alike(tmp_path, name):
    header, *rows = [
        ("image", "caption_1", "caption_2"),
        ("a.jpg#0", "", "A"),
        ("a.jpg#1", "B", ""),
    ]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    path = write(tmp_path / name, [header, *rows] if name in ("c.csv", "c.xlsx") else records)
    assert read_references(path) == {"a.jpg": ["A", "B"]}
    assert inspect_file(path)["left_out"] == {}


@pytest.mark.parametrize("text", ["[sic] a dog [runs]", "(a dog, a cat)", "a list", "{dog}", "[1]"])
def test_brackets_alone_make_no_list(tmp_path, text):
    assert captions(write(tmp_path / "c.csv", [("image", "caption"), ("a.jpg", text)])) == [[text]]


@pytest.mark.parametrize("number", ["id", "ID", "key", "index", ""])
@pytest.mark.parametrize("column", ["name", "Name", "pic", "source_file"])
@pytest.mark.parametrize("name", ["c.csv", "c.json", "c.parquet"])
def test_a_column_that_numbers_the_captions_names_no_image(tmp_path, name, column, number):
    rows = [(1, "a.jpg", "A"), (2, "a.jpg", "B"), (3, "b.jpg", "C")]
    header = (number, column, "caption")
    content = (
        [header, *rows] if name == "c.csv" else [dict(zip(header, r, strict=True)) for r in rows]
    )
    path = write(tmp_path / name, content)
    if column == "source_file" and number in ("index", ""):
        with pytest.raises(CaptioningError, match=r"an image"):
            read_references(path)
    else:
        assert read_references(path) == {"a.jpg": ["A", "B"], "b.jpg": ["C"]}


def test_an_id_that_numbers_rows_beside_one_that_repeats_is_not_guessed(tmp_path):
    rows = [("id", "flickr_id", "text"), (1, 70, "A"), (2, 70, "B"), (3, 80, "C")]
    with pytest.raises(CaptioningError, match="both id and flickr_id"):
        read_references(write(tmp_path / "c.csv", rows))


def test_a_printed_array_whose_quotes_are_not_escaped_is_an_error(tmp_path):
    cell = "<StringArray>\n['A dog's run', 'A puppy']\nLength: 2, dtype: string"
    with pytest.raises(CaptioningError, match=r"line 2: .* do not pair up"):
        read_references(write(tmp_path / "c.csv", [("image", "caption"), ("a.jpg", cell)]))


@pytest.mark.parametrize("column", ["sentences_raw", "annotations_captions", "answer"])
def test_the_caption_columns_of_data_sets_on_the_hub(tmp_path, column):
    assert captions(write(tmp_path / "c.parquet", [{"image": "a.jpg", column: TWO}])) == [TWO]


def test_an_answer_beside_a_reference_is_no_reference(tmp_path):
    record = {"image": "a.jpg", "answer": "A cat", "reference": "A dog"}
    assert captions(write(tmp_path / "c.jsonl", [record])) == [["A dog"]]


def test_karpathys_sentences_may_be_texts_or_null(tmp_path):
    document = {"images": [{"filename": "a.jpg", "sentences": [{"raw": "A"}, None, "B"]}]}
    path = write(tmp_path / "c.json", document)
    assert captions(path) == [["A", "B"]]
    assert len(inspect_file(path)["left_out"]["empty captions"]) == 1


FLAGGED = [
    {"image_id": 1, "caption": "A dog", "is_precanned": False, "is_rejected": False},
    {"image_id": 1, "caption": "Too blurred", "is_precanned": True, "is_rejected": False},
    {"image_id": 1, "caption": "spam", "is_precanned": False, "is_rejected": True},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.json", {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": FLAGGED}),
        ("c.json", {"annotations": json.loads(json.dumps(FLAGGED).replace("is_r", "isR"))}),
        ("c.json", {"1": FLAGGED}),
        ("c.jsonl", FLAGGED),
        ("c.parquet", FLAGGED),
        ("c.csv", [FLAGGED[0].keys(), *(each.values() for each in FLAGGED)]),
    ],
)
def test_rejected_and_precanned_captions_are_left_out_and_counted(tmp_path, name, content):
    path = write(tmp_path / name, content)
    assert captions(path) == [["A dog"]]
    ((reason, places),) = inspect_file(path)["left_out"].items()
    assert ("rejected or precanned" in reason, len(places)) == (True, 2)


def talk(*answers):
    turns = (
        ({"from": "human", "value": "<image>\nWhat?"}, {"from": "gpt", "value": a}) for a in answers
    )
    return [turn for both in turns for turn in both]


@pytest.mark.parametrize(
    "record",
    [
        {"id": "7", "image": "a.jpg", "conversations": talk("A dog.")},
        {"images": ["a.jpg"], "messages": [{"role": "assistant", "content": "A dog."}]},
        {
            "id": 7,
            "messages": [
                {"role": "system", "content": "Be brief"},
                {"role": "user", "content": [{"type": "image", "image": "a.jpg"}]},
                {"role": "assistant", "content": [{"type": "text", "text": "A dog."}]},
            ],
        },
        {"image": "a.jpg", "texts": [{"user": "What?", "assistant": "A dog."}]},
        {
            "id": "identity_0",
            "conversations": [
                {"from": "user", "value": "Picture 1: <img>a.jpg</img>\nWhat?"},
                {"from": "assistant", "value": "A dog."},
            ],
        },
    ],
    ids=range(5),
)
@pytest.mark.parametrize("name", ["c.json", "c.jsonl"])
def test_a_conversations_answer_is_the_caption(tmp_path, name, record):
    assert read_references(write(tmp_path / name, [record])) == {"a.jpg": ["A dog."]}


def test_a_caption_may_end_in_many_line_breaks(tmp_path):
    rows = [("image_id", "caption"), (1, "A dog." + "\n" * 200), (2, "A\n\ncat\r\n"), (3, "A bus")]
    assert captions(write(tmp_path / "c.csv", rows)) == [["A bus"], ["A cat"], ["A dog."]]


@pytest.mark.data
def test_val2014_as_csv_is_the_same_as_its_json(data, tmp_path):
    document = read_json(data / "coco/captions_val2014.json")
    said = [
        a
        for n, a in enumerate(document["annotations"])
        if n < 999 or set('\n"') & set(a["caption"])
    ]
    assert max(a["caption"].count("\n") for a in said) > 30
    text = table([said[0].keys(), *(a.values() for a in said)], lineterminator="\r\n")
    assert read_references(write(tmp_path / "c.csv", text)) == read_references(
        {"annotations": said}
    )


def texts(form, names=SAID):
    return {form.format(name): "\r\n".join(SAID[name]) + "\n" for name in names}


def pictures(form, names=SAID):
    return {form.format(name): PICTURES[name] for name in names}


def shard(names):
    """Each begins at 0000 again."""
    files = {}
    for number, name in enumerate(names):
        files |= pictures(f"./{number:04}.png", [name]) | texts(f"./{number:04}.txt", [name])
        files[f"./{number:04}.json"] = json.dumps({"url": name, "width": 96})
    return files


def stored(name, path):
    return {"bytes": PICTURES[name], "path": path}


NAMES = list(SAID)
FOLDERS = {
    "beside": pictures("{}.png") | texts("{}.txt") | {"README.txt": "photo, text, tags"},
    "whole name": pictures("x/{}.PNG") | texts("x/{}.PNG.txt"),
    "dot caption": pictures("{}.png") | texts("{}.caption"),
    "parallel": pictures("images/{}/x.png") | texts("text/{}/x.txt"),
    "with boxes": pictures("images/{}.png")
    | texts("captions/{}.txt")
    | {f"labels/{name}.txt": "0 0.5 0.5 0.1 0.1\n" for name in SAID},
    "json each": pictures("{}.png") | {f"{n}.json": {"captions": t} for n, t in SAID.items()},
    "parquet": {"d/a.parquet": [{"image": stored(n, f"{n}.png"), "text": SAID[n]} for n in SAID]},
    "parquet, a caption a row": {
        "a.parquet": [
            {"id": f"{n}{text}", "image": stored(n, None), "caption": text}
            for n in SAID
            for text in SAID[n]
        ]
    },
    "parquet, one path": {
        "a.parquet": [{"image": stored(n, "image.png"), "captions": SAID[n]} for n in SAID]
    },
    "parquet, bare bytes": {"a.parquet": [{"jpg": PICTURES[n], "txt": SAID[n]} for n in SAID]},
    "parquet of names": pictures("{}.png")
    | {"a.parquet": [{"file_name": f"{n}.png", "caption": SAID[n]} for n in SAID]},
    "parquet, paths that lead out": {
        "a.parquet": [
            {"image": stored(n, f"{'../../../..' if n < 'p4' else ''}/{n}"), "text": SAID[n]}
            for n in SAID
        ]
    },
    "tar": {
        "0.tar": shard(NAMES[:4]),
        "0.parquet": [{"key": "0000", "caption": SAID["p0"][0]}],
        "0_stats.json": {"count": 4},
        "1.tgz": shard(NAMES[4:]),
    },
}


@pytest.mark.parametrize("layout", FOLDERS)
def test_every_command_reads_the_folder(tmp_path, monkeypatch, layout):
    data, work = write(tmp_path / "data", FOLDERS[layout]), tmp_path / "a/b/work"
    found = inspect_file(data)
    assert (found["images"], found["captions"], found["left_out"]) == (8, 16, {})
    assert (
        captions(data) == sorted(e.captions for e in read_data(data).examples) == [*SAID.values()]
    )
    before = set(tmp_path.rglob("*"))
    init(work, "flickr8k", data)
    assert all(
        p in before or work in (p, *p.parents) or p in work.parents for p in tmp_path.rglob("*")
    )
    monkeypatch.chdir(work)
    config = check_params(read_yaml(work / "params.yaml")).prepare
    prepare(config, work / "out")
    paths, said = read_images(work / "out").paths(work / config.path), read_captions(work / "out")
    read = {path.read_bytes(): said.of(row) for row, path in enumerate(paths)}
    assert read == {PICTURES[name]: SAID[name] for name in SAID}


def test_shards_names_give_the_split(tmp_path):
    parts = {"train": NAMES[:4], "validation": NAMES[4:6], "test": NAMES[6:]}
    files = {
        f"data/{part}-00000-of-00001.parquet": [
            {"image": stored(name, f"{row}.png"), "text": part} for row, name in enumerate(names)
        ]
        for part, names in parts.items()
    }
    init(tmp_path / "work", "flickr8k", write(tmp_path / "set", files))
    prepare(PrepareConfig("own", str(tmp_path / "work/data/unpacked")), tmp_path / "out")
    given = [text[:3] for text in read_captions(tmp_path / "out").texts]
    assert given == [part[:3] for part in read_lists(tmp_path / "out")[0]] and len(given) == 8
    with pytest.raises(CaptioningError, match="give it to `captioning init --data`"):
        prepare(PrepareConfig("own", str(tmp_path / "set")), tmp_path / "out")


def test_texts_and_pictures_may_be_given_apart(tmp_path, monkeypatch):
    write(tmp_path, pictures("images/{}.png") | texts("text/{}.txt"))
    init(tmp_path / "work", "flickr8k", tmp_path / "text", tmp_path / "images")
    monkeypatch.chdir(tmp_path / "work")
    prepare(check_params(read_yaml(tmp_path / "work/params.yaml")).prepare, tmp_path / "out")
    assert read_captions(tmp_path / "out").texts == [t for each in SAID.values() for t in each]


def test_a_link_in_a_shard_is_not_followed(tmp_path):
    path, link = (
        write(tmp_path / "0.tar", shard(NAMES[:1]) | {"1.png": b"x"}),
        tarfile.TarInfo("1.txt"),
    )
    link.type, link.linkname = tarfile.SYMTYPE, str(write(tmp_path / "other.txt", "Other"))
    with tarfile.open(path, "a") as archive:
        archive.addfile(link)
    assert inspect_file(path)["left_out"] == {"images with no caption": ["1.png"]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (pictures("{}.png"), "there is no caption file under"),
        ({"a.parquet": [{"image": stored("p0", "a.png"), "label": 1}]}, "has no caption column"),
        ({"a.parquet": "version 1"}, "cannot read the Parquet file"),
        ({"a.tar": pictures("{}.png")}, "has no picture with a text of its name"),
        ({"a.tar": "not a tar"}, "cannot read the tar file"),
        ({"a.tar": pictures("../{}.png") | texts("../{}.txt")}, "points outside the archive"),
        ({"a.tar": shard(NAMES) | {"./0000.png": b"broken"}}, r"(?s)Mend or remove.*0000\.png"),
        ({"a.png": b"", "a.jpg": b"", "a.txt": "A dog"}, r"could describe any of a\.jpg, a\.png"),
        ({"c.json": [{"image": "a.jpg", "conversations": talk("A", "B")}]}, "several turns"),
        ({"c.csv": "id,name,caption\n1,a,A\n2,a,B\n"}, "both id and name could name the image"),
        ({"c.csv": "image,caption\na.jpg,['A' 'B' ... 'C']\n"}, "line 2: NumPy cut this list"),
        ({"c.csv": "image,caption\na.jpg,['A dog's' 'B']\n"}, "line 2: .* do not pair up"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_and_leaves_no_workspace(tmp_path, files, message):
    data = write(tmp_path / "data", files)
    with pytest.raises(SystemExit, match=message):
        main(["init", str(tmp_path / "work"), "--profile", "flickr8k", "--data", str(data)])
    assert list(tmp_path.iterdir()) == [data]


def test_a_shard_that_is_cut_between_members_is_an_error(tmp_path):
    path = write(tmp_path / "0.tar", shard(NAMES))
    with tarfile.open(path) as archive:
        end = archive.getmembers()[6].offset
    with pytest.raises(CaptioningError, match="cut short"):
        inspect_file(write(path, path.read_bytes()[:end]))
