"""The options for reading captions, in each command, in Python and in params.yaml."""

import json
import shlex

import pytest
from support.caption_files import picture_bytes, write

import captioning
from captioning.base.textfiles import read_yaml
from captioning.cli import main
from captioning.datasets.dataset import read_captions
from captioning.datasets.prepare import prepare
from captioning.datasets.rows import ReadOptions
from captioning.evaluation.files import read_references
from captioning.experiment.params import check_params
from captioning.exported.listed import list_named
from captioning.language.cache import CachedParser

PARTS = ["train"] * 6 + ["test"] * 2
TEXTS = ["A red bus"] * 3 + ["A black dog"] * 5
RECORDS = [
    {"bild": f"{n}.png", "en": {"says": f"<s>{text} {n}"}, "split": part}
    for n, (text, part) in enumerate(zip(TEXTS, PARTS, strict=True))
]
KEYS = ["--image-key", "bild", "--caption-key", "en.says"]
OPTIONS = ReadOptions("bild", "en.says")


@pytest.fixture
def data(tmp_path):
    pictures = {f"{n}.png": picture_bytes(n) for n in range(len(RECORDS))}
    return write(tmp_path / "my data", pictures | {"c.jsonl": RECORDS})


@pytest.mark.parametrize("given", [[], ["--caption-key=en.text"], ["--image-key", "bild"]])
def test_the_error_ends_in_a_command_that_works(data, capsys, given):
    with pytest.raises(SystemExit, match=r"en\.says: '<s>A red bus 0'") as error:
        main(["inspect", str(data), "--json", *given])
    program, *command = shlex.split(str(error.value).splitlines()[-1])
    main(command)
    found = json.loads(capsys.readouterr().out)
    assert (program, found["images"], found["cleaned"]["captions"]) == ("captioning", 8, 8)


@pytest.mark.parametrize(("more", "first"), [([], "A red bus 0"), (["--raw"], "<s>A red bus 0")])
def test_init_writes_them_into_params(data, tmp_path, monkeypatch, more, first):
    main(["init", str(tmp_path / "w"), "--profile", "flickr8k", "--data", str(data), *KEYS, *more])
    monkeypatch.chdir(tmp_path / "w")
    prepare(check_params(read_yaml(tmp_path / "w/params.yaml")).prepare, tmp_path / "out")
    assert read_captions(tmp_path / "out").texts[0] == first


def test_caption_finds_the_pictures_that_a_key_names(data):
    assert list_named([data / "c.jsonl"], None, OPTIONS).paths[1] == data / "1.png"


@pytest.fixture
def loaded(parser, monkeypatch):
    """Saves loading spaCy for each command."""
    monkeypatch.setattr(CachedParser, "parser", parser)


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("name", ["c.jsonl", "c.arrow", "c.xlsx"])
def test_split_writes_the_same_layout(tmp_path, name):
    rows = [
        ("bild", "en.says", "split"),
        *((r["bild"], r["en"]["says"], r["split"]) for r in RECORDS),
    ]
    path = write(tmp_path / name, rows if name == "c.xlsx" else RECORDS)
    main(["split", str(path), "--pairs", "black_dog", "--out", str(tmp_path / "s"), *KEYS])
    (own,) = tmp_path.glob("s/own/train.*")
    assert read_references(own, OPTIONS) == read_references(tmp_path / "s/train.json")
    assert {text[:9] for (text,) in read_references(own, OPTIONS).values()} == {"A red bus"}


@pytest.mark.usefixtures("loaded")
def test_score_gives_the_clean_score_even_if_home_cannot_be_written(data, monkeypatch, capsys):
    monkeypatch.delenv("CAPTIONING_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(data / "c.jsonl"))
    said = [{"question_id": n, "text": "<think>Hm.</think>A **black** dog"} for n in range(8)]
    asked = [{"question_id": n, "image": f"{n}.png"} for n in range(8)]
    files = [write(data / "r.jsonl", said), "--references", data / "c.jsonl"]
    options = ["--questions", write(data / "q.jsonl", asked), "--pairs=black_dog", "--json"]
    main(["score", *map(str, (*files, *options)), "--metrics=recall", *KEYS])
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    assert "CAPTIONING_CACHE" in printed.err
    assert found.pop("cleaned")["captions"] == found.pop("references_cleaned")["captions"] == 8
    clean = {f"{n}.png": "A black dog" for n in range(8)}
    same = {"pairs": "black_dog", "metrics": "recall"}
    assert found == captioning.score(clean, read_references(RECORDS, OPTIONS), **same)
    raw = captioning.score(
        clean, RECORDS, image_key="bild", caption_key="en.says", raw=True, **same
    )
    assert "references_cleaned" not in raw and raw["R@1"] == 1
