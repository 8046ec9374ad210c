"""Results and references in other layouts than COCO's, and ids that are written otherwise."""

from contextlib import nullcontext
from itertools import product

import pytest
from support.caption_files import write

import captioning
from captioning.base.errors import CaptioningError
from captioning.datasets.caption_files import CaptionedImage
from captioning.evaluation.files import read_matched, read_results_for
from captioning.reporting.overview import inspect_file

SAID = {7: "a black dog runs", 8: "a red bus, parked"}
TRUE = {7: ["A black dog runs fast.", "A dog"], 8: ["A bus is parked.", "A red bus"]}
MATCHED = {"r": {"7": [SAID[7]], "8": [SAID[8]]}}, {"7": TRUE[7], "8": TRUE[8]}


def records(image="image_id", caption="caption", **others):
    return [{image: i, caption: text, **others} for i, text in SAID.items()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.jsonl", records()),
        (
            "r.jsonl",
            records("question_id", "text", prompt="Describe it", answer_id="x", metadata={}),
        ),
        ("r.jsonl", records("id", "prediction")),
        ("r.jsonl", [{i: text} for i, text in SAID.items()]),
        ("r.json", records("image", "generated_text")),
        ("r.json", {"results": records()}),
        ("r.json", {"annotations": records(), "images": [{"id": 7}]}),
        ("r.json", SAID),
        ("r.json", {i: [text] for i, text in SAID.items()}),
        ("r.json", {i: [{"image_id": i, "caption": text}] for i, text in SAID.items()}),
        ("r.json", {"image_id": {"0": 7, "1": 8}, "caption": {"0": SAID[7], "1": SAID[8]}}),
        ("r.csv", [("image_id", "caption"), *SAID.items()]),
        ("r.csv", [("", "ID", "Pred"), *((n, *item) for n, item in enumerate(SAID.items()))]),
        ("r.csv", [("image_id", "caption"), *((float(i), text) for i, text in SAID.items())]),
        ("r.csv", [(f"{i}.jpg", text) for i, text in SAID.items()]),
        ("r.csv", list(SAID.items())),
        ("r.tsv", "".join(f'{i}\t[{{"caption": "{t}", "conf": 0.9}}]\n' for i, t in SAID.items())),
        ("r.json", {"columns": ["id", "text"], "index": [0, 1], "data": list(SAID.items())}),
        ("r.json", records(caption_1="A reference", text="A prompt")),
        ("r.parquet", records()),
        ("r", {f"{i}.txt": text for i, text in SAID.items()}),
    ],
    ids=range(21),
)
def test_results_in_every_layout(tmp_path, name, content):
    assert read_matched({"r": write(tmp_path / name, content)}, TRUE)[:2] == MATCHED


def test_the_scores_are_those_of_cocos_layout(tmp_path):
    coco = {"annotations": [{"image_id": i, "caption": t} for i in TRUE for t in TRUE[i]]}
    nested = {str(i): [{"caption": text} for text in texts] for i, texts in TRUE.items()}
    other = write(tmp_path / "r.jsonl", records("question_id", "text"))
    expected = captioning.score(records(), coco, metrics="rouge")
    found = captioning.compare(
        other, {f"val/{i}.jpg": SAID[i] for i in SAID}, nested, metrics="rouge"
    )
    assert found["a"]["ROUGE_L"] == found["b"]["ROUGE_L"] == expected["ROUGE_L"] > 0.5


def karpathy(*images):
    """Each is a file's name, an imgid, and perhaps a cocoid. Its caption is the name."""
    keys = ("filename", "imgid", "cocoid")
    return {"images": [dict(zip(keys, i, strict=False), sentences=[{"raw": i[0]}]) for i in images]}


def meant(names, references, column="image_id"):
    systems, truths, *_ = read_matched(
        {"r": [{column: n, "caption": "a"} for n in names]}, references
    )
    return [truths[image][0] for image in systems["r"]]


FORMS = ["{}", "{:012}", "{}.jpg", "images/{}.jpg", "C:\\data\\{}.JPG", "COCO_val2014_{:012}.jpg"]


@pytest.mark.parametrize("ours", FORMS)
@pytest.mark.parametrize("theirs", FORMS)
def test_ids_match_however_each_file_writes_them(ours, theirs):
    references = {theirs.format(n): [f"number {n}"] for n in (1, 2, 3)}
    assert meant([ours.format(n) for n in (2, 1)], references) == ["number 2", "number 1"]


def test_karpathys_imgid_is_read_where_only_it_fits_or_the_column_says_so(caplog):
    assert meant([1, 0], karpathy(("a.jpg", 0), ("b.jpg", 1))) == ["b.jpg", "a.jpg"]
    assert "are read as the references' `imgid`" in caplog.text
    shifted = karpathy(("1.jpg", 0), ("2.jpg", 1), ("3.jpg", 2))
    assert meant([1, 2], shifted, "imgid") == ["2.jpg", "3.jpg"]
    assert (
        meant(["x/1.jpg", "x/2.jpg"], shifted)
        == meant([1, 2, 3], shifted)[:2]
        == ["1.jpg", "2.jpg"]
    )


@pytest.mark.parametrize(
    ("names", "references", "message"),
    [
        ([1, 2], karpathy(("1.jpg", 0), ("2.jpg", 1), ("3.jpg", 2)), "by file name and by imgid"),
        (["x.jpg"], karpathy(("a.jpg", 0)), r"images: x\.jpg\. Theirs are a\.jpg \(imgid 0\)"),
        (["1.jpg"], {"a/1.jpg": "A", "b/1.jpg": "B"}, r"1\.jpg could be a/1\.jpg, b/1\.jpg"),
        (["1", "1.jpg"], {"x/1.jpg": "A"}, r"1 and 1\.jpg are both the references' x/1\.jpg"),
        (["test/1.jpg"], {"train/1.jpg": "A"}, "no caption for 1 of its images"),
    ],
)
def test_ids_that_fit_in_no_way_or_in_two_are_shown(names, references, message):
    with pytest.raises(CaptioningError, match=message):
        meant(names, references)


@pytest.mark.parametrize("form", FORMS)
def test_an_outside_row_finds_its_images_as_score_does(form):
    results = {form.format(n): f"number {n}" for n in (9, 2)}
    images = [CaptionedImage(f"{n}.jpg", f"a/{n}.jpg", ["A dog"]) for n in (1, 2)]
    assert read_results_for(results, images) == ({1: ["number 2"]}, {}, {})


@pytest.mark.parametrize("blank", [None, float("nan"), "", " . "])
def test_score_leaves_out_the_references_that_inspect_does(tmp_path, caplog, blank):
    path = write(tmp_path / "c.json", {7: [*TRUE[7], blank], 8: TRUE[8], 9: [blank]})
    assert read_matched({"r": {**SAID, 9: "a cat"}}, path)[:2] == MATCHED
    assert len(inspect_file(path)["left_out"]["empty captions"]) == 2
    assert "left out empty captions (2)" in caplog.text
    assert "no reference is left for 1 of its images: 9" in caplog.text


WORDS, ENGLISH = ["bleu", "rouge", "cider"], ["meteor", "spice", "graph", "recall"]


@pytest.mark.parametrize(
    ("form", "cause", "spoiled"),
    [
        ("一只黑狗在草地上奔跑{:.3}", "script without spaces", WORDS + ENGLISH),
        ("一只 黑狗 在 草地 上 奔跑 {:.1}", "not in English", ENGLISH),
        ("Чёрная собака бежит {:.3}", "not in English", ENGLISH),
    ],
)
def test_each_metric_that_a_script_makes_meaningless_is_an_error(
    tmp_path, caplog, form, cause, spoiled
):
    odd = {image: form.format(f"{image}.") for image in SAID}
    for metric, (said, true) in product(WORDS + ENGLISH, [(odd, TRUE), (SAID, odd)]):
        with pytest.raises(CaptioningError, match=cause) if metric in spoiled else nullcontext():
            read_matched({"r": said}, true, metrics=[metric])
    inspect_file(write(tmp_path / "c.json", odd))
    assert cause in caplog.text


def test_one_caption_in_another_script_is_only_warned_of(caplog):
    read_matched({"r": {**SAID, 7: "一只黑狗在草地上奔跑"}}, TRUE, metrics=WORDS)
    assert "1 of 2 captions are in Chinese" in caplog.text


def test_references_that_are_all_the_same_stop_cider_alone(caplog):
    read_matched({"r": {7: "the end of a café's <unk>", 8: "start a bus"}}, TRUE, metrics=WORDS)
    same = {7: TRUE[7], 8: TRUE[7][::-1]}
    read_matched({"r": SAID}, same, metrics=["bleu"])
    assert not caplog.text
    with pytest.raises(CaptioningError, match=r"(?s)the same captions.*--metrics bleu,rouge$"):
        read_matched({"r": SAID}, same, metrics=WORDS)
