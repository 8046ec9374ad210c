"""The preference study. Every vote here is made up, to test the tally."""

import csv
import json
from string import Template

import pytest
from PIL import Image

from captioning.base.errors import CaptioningError
from captioning.cli import main
from captioning.datasets.dataset import Example, write_dataset
from captioning.store.layout import DATASET
from captioning.study.design import Item, Study
from captioning.study.votes import read_votes, tally

HOSTILE = '=1+1 </script><img src=x onerror="document.title=0"> ${item} "ITEMS" 🐕'
REFERENCES = ["a red bus", "two dogs", "a cat", "two black cats", "a man"]
FIRST = ["a bus", "dogs", "A cat.", HOSTILE, "a man"]
SECOND = ["a red bus", "two dogs", "a cat", "two cats", "a boy"]


@pytest.fixture
def exported(tmp_path):
    examples = [
        Example(str(i), f"{i}.png", [text], "test", "test") for i, text in enumerate(REFERENCES)
    ]
    for example in examples:
        Image.new("RGB", (600, 300), "teal").save(tmp_path / example.file)
    write_dataset(tmp_path / DATASET, tmp_path, examples, {"dataset": "own"})
    (tmp_path / "params.yaml").write_text("prepare: {dataset: own, path: .}\nmodels: {}")
    files = [tmp_path / "baseline.json", tmp_path / "proposed.json"]
    for file, texts in zip(files, (FIRST, SECOND), strict=True):
        file.write_text(json.dumps([{"image_id": i, "caption": t} for i, t in enumerate(texts)]))
    command = ["study", "export", *files, "--workspace", tmp_path, "--out", tmp_path / "study"]
    command = [*map(str, command), "--image-url", "https://localhost/pictures/"]
    main(command)
    with pytest.raises(SystemExit, match="not an empty folder"):
        main(command)
    return tmp_path / "study"


def test_a_study_is_blind_balanced_and_has_no_identical_pair(exported):
    study = Study.read(exported)
    subsets = {item.image: item.subsets for item in study.items.values()}
    assert subsets == {"0": ["colour"], "1": ["count"], "3": ["colour", "count"], "4": []}
    assert (study.identical, sum(item.swapped for item in study.items.values())) == (1, 2)
    for item in study.items.values():
        assert item.captions[item.swapped] == FIRST[int(item.image)]
    for file in ("page.html", "mturk/batch.csv", "mturk/layout.html"):
        assert not any(
            word in (exported / file).read_text() for word in ("baseline", "proposed", "swapped")
        )


@pytest.mark.slow
def test_a_rater_votes_in_a_browser_and_the_votes_are_tallied(exported, tab, capsys):
    study = Study.read(exported)
    tab.goto((exported / "page.html").as_uri())
    tab.keyboard.press("4")
    tab.click("#back")
    for item in study.items.values():
        assert tab.locator(".caption span").all_text_contents() == list(item.captions)
        assert tab.evaluate("picture.decode().then(() => picture.naturalWidth)") == 448
        tab.get_by_text(SECOND[int(item.image)], exact=True).click()
        tab.reload()  # which loses nothing
    assert tab.inner_text("#progress") == "4 of 4 answered"
    assert (tab.title(), tab.is_visible("#question")) == ("Which caption is better?", False)
    with tab.expect_download() as download:
        tab.click("#save")
    capsys.readouterr()
    main(["study", "tally", str(exported), str(download.value.path()), "--json"])
    shares = json.loads(capsys.readouterr().out)["subsets"]
    assert {name: (s["images"], s["b"]) for name, s in shares.items()} == {
        "all": (4, 1),
        "colour": (2, 1),
        "count": (2, 1),
    }

    layout = Template((exported / "mturk/layout.html").read_text())
    for row in csv.DictReader((exported / "mturk/batch.csv").read_text().splitlines()):
        assert not any(cell.startswith("=") or not cell.isascii() for cell in row.values())
        assert (exported / "mturk/pictures" / row["image_url"].rsplit("/", 1)[1]).exists()
        tab.set_content(layout.substitute(row | {"image_url": "data:,"}))
        captions = enumerate(study.items[row["item"]].captions, 1)
        assert tab.locator("label").all_text_contents()[:2] == [
            f" Caption {n}: {text}" for n, text in captions
        ]


STUDY = Study(
    ("old", "new"),
    {
        "qa": Item("0", ("x", "y"), False, ["colour"]),
        "qb": Item("1", ("y", "x"), True, ["colour", "count"]),
        "qc": Item("2", ("x", "y"), False, []),
        "qd": Item("3", ("x", "y"), False, []),
    },
    0,
)


def test_the_majority_wins_and_a_tie_gives_each_a_vote():
    cast = {"qa": "2 2 1 good bad", "qb": "1 1 good good 2", "qc": "1 1 1 2 2"}
    votes = {
        (item, str(n)): answer for item, own in cast.items() for n, answer in enumerate(own.split())
    }
    found = tally(STUDY, votes)
    shares = {
        name: [s[k] for k in ("a", "b", "equally_good", "equally_bad")]
        for name, s in found["subsets"].items()
    }
    assert shares == {
        "all": [1 / 4, 2 / 4, 1 / 4, 0],
        "colour": [0, 2 / 3, 1 / 3, 0],
        "count": [0, 1 / 2, 1 / 2, 0],
    }
    assert (found["subsets"]["all"]["b_minus_a"], found["raters"], found["unrated"]) == (0.25, 5, 1)


@pytest.mark.parametrize(
    "text",
    [
        "rater,item,answer\nw,qa,1\nw,qb,good\nrater,item,answer\nw,qa,1",
        '\ufeffMy votes\r\n\r\nAnswer;Item;Rater\r\n1;QA;W\r\n;;\r\n"Good";qb;w\r\n',
        '"HITId","WorkerId","AssignmentStatus","Input.item","Input.caption_1","Answer.answer","Approve"\n'
        '"h","W","Approved","qa","a, b","1"\n"h","V","Rejected","qa","","2"\n'
        '"i","W","","qb","","good"',
    ],
)
def test_votes_as_people_and_mechanical_turk_save_them(tmp_path, text):
    (tmp_path / "v.csv").write_bytes(text.encode())
    assert read_votes(STUDY, [tmp_path / "v.csv"]) == {("qa", "w"): "1", ("qb", "w"): "good"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rater,item,answer\nw,qz,1", "line 2: 'qz' is no item"),
        ("rater,item,answer\nw,qa,3", "line 2: the answer is '3'"),
        ("rater,item,answer\nw,qa,1\nw,qa,2", "line 3: w has already answered 1"),
        ("rater,item,answer\n", "no vote"),
        ("w,qa,1", "has no header"),
    ],
)
def test_a_bad_vote_is_named(tmp_path, text, message):
    (tmp_path / "v.csv").write_text(text)
    with pytest.raises(CaptioningError, match=message):
        read_votes(STUDY, [tmp_path / "v.csv"])
