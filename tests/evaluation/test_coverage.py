"""Leaving out the hard images does not pay, and scores say which images they are on."""

import json

import pytest

import captioning
from captioning import CaptioningError
from captioning.base.textfiles import read_json
from captioning.cli import main
from captioning.evaluation import coverage
from captioning.language import cache

TEXTS = ["a black cat on a mat", "a white cat sleeps", "a black car in town", "a red door"]


@pytest.fixture(autouse=True)
def loaded_once(monkeypatch, parser):
    monkeypatch.setattr(cache, "Parser", lambda _: parser)


def results(images):
    return [{"image_id": image, "caption": TEXTS[int(image) % 4]} for image in images]


def references(count):
    return [
        {
            "image_id": n,
            "caption": f"{TEXTS[n % 4]}{end}",
            "split": "train" if n < 16 else "val" if n < 20 else "test",
        }
        for n in range(count)
        for end in ("", f" number {n}")
    ]


def test_a_file_from_split_needs_all_its_images_and_has_cider_on_its_test_images(tmp_path, capsys):
    given = references(32)
    (tmp_path / "captions.json").write_text(json.dumps(given))
    out = tmp_path / "split"
    main(["split", str(tmp_path / "captions.json"), "--pairs", "black_cat", "--out", str(out)])
    said = results(image["id"] for image in read_json(out / "test_with_nouns.json")["images"])
    options = {"pairs": "black_cat", "metrics": "cider,recall"}
    for path in (out / "test_with_nouns.json", out / "own/test_with_nouns.json"):
        with pytest.raises(
            CaptioningError, match=r"no caption for 2 of the 12 images of .*: 16, 17\."
        ):
            captioning.score(said[2:], path, **options)
    known = captioning.score(said, out / "test_with_nouns.json", **options)
    assert (known["images"], known["modifier_images"]) == (4, {"black_cat": 4})
    free = captioning.score(said, given, **options)
    assert (free["images"], free["reference_images"]) == (12, 32)
    assert free["CIDEr_held_out"] == pytest.approx(known["CIDEr"])
    assert free["CIDEr"] != pytest.approx(known["CIDEr"])


def test_a_published_group_needs_its_images(monkeypatch):
    monkeypatch.setattr(coverage, "VAL2014", 100)
    options = {"references": references(100), "metrics": "recall"}
    whole = captioning.score(results(range(0, 100, 4)), group=1, **options)
    assert whole["group"] == {"images": 25, "scored": 25}
    with pytest.raises(
        CaptioningError, match=r"no caption for 2 of the 25 val2014 images .*: 0, 4\."
    ):
        captioning.score(results(range(8, 100, 4)), group=1, **options)
    assert captioning.score(results([8]), pairs="black_cat", **options)["R@1"] == 1


def test_the_table_says_how_many_of_how_many_has_people_and_no_top_five(tmp_path, capsys):
    for name, value in (("a.json", results(range(8))), ("r.json", references(32))):
        (tmp_path / name).write_text(json.dumps(value))
    options = [
        "--references",
        str(tmp_path / "r.json"),
        "--pairs",
        "black_cat",
        "--metrics",
        "recall",
    ]
    for command in (["score"], ["compare", str(tmp_path / "a.json")]):
        main([*command, str(tmp_path / "a.json"), *options])
        shown = capsys.readouterr().out
        assert "8 of the references' 32 images were scored." in shown
        assert shown.split("\n")[0].endswith("People |") and "@5" not in shown


def test_people_have_no_false_alarms_on_images_that_were_chosen_for_the_pair():
    truths = {n: ["a black cat", "a cat", "a black cat" if n % 2 else "a cat"] for n in range(8)}
    truths |= {n: ["a cat", "a white cat"] for n in range(8, 14)}
    truths |= {n: ["a black car", "a car"] for n in range(14, 20)}

    def people(images):
        said = dict.fromkeys(images, "a cat")
        return captioning.score(said, truths, pairs="black_cat", metrics="recall")["people"]

    chosen, whole = people([*range(9), 14]), people(truths)
    assert chosen.keys() == {"R@1", "pair_precision", "unattested_pairs"}
    assert chosen["R@1"] == whole["R@1"] > whole["net_recall@1"] > 0


def shown_by(arguments, files, folder, capsys):
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))
    main([str(folder / each) if each in files else each for each in arguments])
    return capsys.readouterr().out


GROUP = ["a black cat", "a big bird", "a red bus", "a small plane", "a man eats", "a woman lies"]
# As in a published list, another parser found a pair in one image where ours finds none.
LISTED = {n: [f"{GROUP[n % 6]} near a black car", "a cat"] for n in range(24)} | {24: ["a cat"]}
UNLISTED = {n: ["a white cat" if n % 2 else "a black car"] * 2 for n in range(25, 40)}


@pytest.mark.parametrize(
    "pairs",
    [
        ["--group", "1"],
        ["--pairs", "black_cat,big_bird,red_bus,small_plane,eat_man,lie_woman"],
        ["--pairs", "black_cat"],
    ],
)
def test_a_groups_test_list_gives_no_net_recall(pairs, tmp_path, capsys):
    said = {n: [GROUP[n % 3], "a black cat"] for n in LISTED}
    files = {"a.json": said, "r.json": LISTED | UNLISTED}
    options = ["--references", "r.json", "--metrics", "recall", *pairs]
    for command in (["score", "a.json"], ["compare", "a.json", "a.json"]):
        text = shown_by([*command, *options], files, tmp_path, capsys)
        assert "R@5" in "".join(text.split("\n")[:3]) and len(text.split("\n")) < 36
        assert all(name in text for name in ("false_alarms@5", "pair_precision", "test_with_nouns"))
        for style in ("--full", "--json", "--csv"):
            text += shown_by([*command, *options, style], files, tmp_path, capsys)
        assert "net_recall" not in text and "noun_false_alarms" not in text
    found = json.loads(shown_by(["score", "a.json", *options, "--json"], files, tmp_path, capsys))
    assert found["breakdown"]["false_alarms@5/pair/black_cat"] == 1  # it says that of every image
    assert "false_alarms@1" not in found["people"] and "no net recall" in found["caveats"][0]


def test_following_the_advice_gives_net_recall_in_a_short_output(tmp_path, capsys):
    truths = LISTED | UNLISTED
    files = {"a.json": {n: [texts[0], "a dog"] for n, texts in truths.items()}, "r.json": truths}
    command = ["score", "a.json", "--references", "r.json", "--metrics", "recall", "--group", "1"]
    short, full = (
        shown_by([*command, *more], files, tmp_path, capsys) for more in ([], ["--full"])
    )
    assert short.split("\n")[2].startswith("| net_recall@1 ") and "no net recall" not in short
    assert len(short.split("\n")) < 40 < len(full.split("\n"))
    assert "Matching references" in full and "Matching references" not in short


def test_the_test_file_of_a_split_gives_no_net_recall_for_any_of_its_pairs(tmp_path):
    (tmp_path / "captions.json").write_text(json.dumps(references(32)))
    pairs = ["--pairs", "black_cat,white_cat", "--out", str(tmp_path / "split")]
    main(["split", str(tmp_path / "captions.json"), *pairs])
    for name, has_net_recall in (("test.json", False), ("test_with_nouns.json", True)):
        path = tmp_path / "split" / name
        said = results(image["id"] for image in read_json(path)["images"])
        found = captioning.score(said, path, pairs="black_cat", metrics="recall")
        assert ("net_recall@1" in found, found["R@1"], found["false_alarms@1"]) == (
            has_net_recall,
            1,
            0,
        )
