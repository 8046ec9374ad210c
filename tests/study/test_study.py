"""The preference study. Every vote here is made up, to test the tally."""

import json
import os

import pytest
from studies import FIRST, export, tallied

from captioning.base.errors import CaptioningError
from captioning.study.design import Study, StudyItem
from captioning.study.votes import read_votes, tally


def test_a_study_is_blind_balanced_and_has_no_identical_pair(tmp_path):
    exported = export(tmp_path)
    with pytest.raises(SystemExit, match="not an empty folder"):
        export(tmp_path)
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


STUDY = Study(
    ("old", "new"),
    {
        "qa": StudyItem("0", ("x", "y"), False, ["colour"]),
        "qb": StudyItem("1", ("y", "x"), True, ["colour", "count"]),
        "qc": StudyItem("2", ("x", "y"), False, []),
        "qd": StudyItem("3", ("x", "y"), False, []),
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
        ("rater,item,answer,revision\nw,qa,1,last", "line 2: the revision is 'last'"),
        ("rater,item,answer\n", "no vote"),
        ("w,qa,1", "has no header"),
    ],
)
def test_a_bad_vote_is_named(tmp_path, text, message):
    (tmp_path / "v.csv").write_text(text)
    with pytest.raises(CaptioningError, match=message):
        read_votes(STUDY, [tmp_path / "v.csv"])


def test_the_highest_revision_counts_whatever_the_files_names_dates_and_order(tmp_path):
    late, early, joined = (tmp_path / name for name in ("a.csv", "a (1).csv", "all.csv"))
    late.write_text("rater,item,answer,revision\nw,qa,2,10\nw,qb,bad,10\n")
    early.write_text("rater,item,answer,revision\nw,qa,1,9\n")
    joined.write_text("rater,item,answer\nw,qa,good\n" + late.read_text() + early.read_text())
    for files in ([late, early], [early, late], [joined]):
        assert read_votes(STUDY, files) == {("qa", "w"): "2", ("qb", "w"): "bad"}


@pytest.mark.parametrize(
    ("early", "late", "gap"), [("votes-w.csv", "votes-w (1).csv", -60), ("b.csv", "a.csv", 60)]
)
def test_without_a_revision_the_name_or_else_the_date_tells_the_last_file(
    tmp_path, caplog, early, late, gap
):
    for name, answer, seconds in ((early, 1, 1000), (late, 2, 1000 + gap)):
        (tmp_path / name).write_text(f"rater,item,answer\nw,qa,{answer}\n")
        os.utime(tmp_path / name, (seconds, seconds))
    assert read_votes(STUDY, sorted(tmp_path.iterdir())) == {("qa", "w"): "2"}
    assert f"{late}, line 2: w has already answered 1" in caplog.text


def test_a_key_and_votes_as_the_first_release_wrote_them(tmp_path, capsys):
    item = {
        "image": "7",
        "captions": ["a red bus", "a bus"],
        "swapped": True,
        "subsets": ["colour"],
    }
    key = {
        "systems": ["old", "new"],
        "items": {"q0123456789ab": item},
        "identical": 2,
        "version": 1,
    }
    (tmp_path / "key.json").write_text(json.dumps(key))
    (tmp_path / "votes-r1x.csv").write_text("rater,item,answer\nr1x,q0123456789ab,1\n")
    found = tallied(capsys, tmp_path, tmp_path / "votes-r1x.csv")
    assert (found["b"], found["votes"], found["subsets"]["colour"]["b"]) == ("new", 1, 1)
