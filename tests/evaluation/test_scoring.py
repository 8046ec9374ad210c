import json
import math
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import METEOR_JAR
from pycocoevalcap.rouge.rouge import Rouge

import captioning
from captioning import CaptioningError
from captioning.cli import main
from captioning.evaluation import java, overlap, spice, tokenizer
from captioning.evaluation.files import read_references, read_results
from captioning.evaluation.graphs import CATEGORIES, f_scores
from captioning.language.parsers import Parser
from captioning.reporting.markdown import escape, table

TRUTHS = {
    1: ["a black cat sleeps on a sofa", "the black kitten is asleep"],
    2: ["a red bus waits at the stop", "a bus on the street"],
    3: ["a woman is riding a horse", "a black cat watches a woman riding"],
    4: ["two men are eating pizza", "friends share a meal"],
}
REFERENCES = {
    "annotations": [{"image_id": i, "caption": text} for i in TRUTHS for text in TRUTHS[i]]
}
SAID = {
    1: "a cat sleeps on the couch",
    2: "a red bus waits at the stop",
    3: "a lady rides a horse",
    4: "men eat",
}
QUICK = "bleu,rouge,cider"


def results(said):
    return [
        {"image_id": i, "captions" if isinstance(text, list) else "caption": text}
        for i, text in said.items()
    ]


@pytest.fixture
def files(tmp_path):
    def write(name, value):
        (tmp_path / name).write_text(json.dumps(value))
        return str(tmp_path / name)

    return write


def test_scores_are_pycocoevalcaps():
    found, said = (
        captioning.score(results(SAID), REFERENCES, metrics=QUICK),
        {i: [SAID[i]] for i in SAID},
    )
    assert [found[f"Bleu_{n}"] for n in (1, 2, 3, 4)] == pytest.approx(
        Bleu().compute_score(TRUTHS, said)[0]
    )
    assert found["ROUGE_L"] == pytest.approx(Rouge().compute_score(TRUTHS, said)[0])
    assert found["CIDEr"] == pytest.approx(Cider().compute_score(TRUTHS, said)[0])


@pytest.mark.slow
def test_meteor_is_the_jars_own_under_a_german_locale_and_a_path_with_a_space(
    tmp_path, monkeypatch
):
    cases = [*((SAID[i], TRUTHS[i]) for i in SAID), ("", ["a dog"])]
    jar = java.bundled("meteor", METEOR_JAR)
    shutil.copytree(jar.parent, tmp_path / "with space")
    with monkeypatch.context() as patch:
        patch.setattr(overlap, "bundled", lambda _, name: tmp_path / "with space" / name)
        patch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
        patch.setenv("LC_ALL", "de_DE.UTF-8")
        rows = overlap.meteor_statistics(cases)
    asked = [" ||| ".join(["SCORE", *truths, text]) for text, truths in cases]
    command = [java.find_program("java"), "-jar", jar, "-", "-", "-stdio", "-l", "en", "-norm"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        print(*asked, sep="\n", file=process.stdin, flush=True)
        counts = [process.stdout.readline().strip() for _ in asked]
        expected = process.communicate(" ||| ".join(["EVAL", *counts]) + "\n")[0].split()
    found = overlap.meteor_from_totals(np.vstack([rows, rows.sum(0)]))
    assert found == pytest.approx(list(map(float, expected)), abs=1e-9)


@pytest.mark.parametrize(
    ("script", "message"),
    [("echo 'no heap' >&2; exit 1", "status 1:\nno heap"), ("echo one", "gave 1 lines for 2")],
)
def test_a_jvm_that_dies_or_loses_a_line_is_an_error(tmp_path, monkeypatch, script, message):
    (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setattr(java, "find_program", lambda _: str(tmp_path / "java"))
    with pytest.raises(CaptioningError, match=message):
        overlap.meteor_statistics([("a " * 100_000, ["b"])] * 2)


def test_any_line_break_inside_a_caption_is_a_space():
    texts = [f"a dog{gap}runs" for gap in "\r\f\v\n\x85\u2028\u2029"]
    assert tokenizer.tokenize([*texts, "", "A café's bus."]) == ["a dog runs"] * 7 + [
        "",
        "a café 's bus",
    ]


def test_one_image_warns_and_an_empty_caption_scores_zero(caplog):
    found = captioning.score(results({"1": ""}), REFERENCES, metrics=f"{QUICK},graph")
    assert [found[name] for name in ("Bleu_1", "ROUGE_L", "CIDEr", "GraphF")] == [0, 0, 0, 0]
    assert "CIDEr is 0 for a single image" in caplog.text
    assert "1 of the captions are empty" in caplog.text


def test_ids_match_however_they_are_written():
    given = [{"image_id": i, "caption": "a"} for i in ("42", 7.0, "0009", "A.JPG", 0)]
    assert list(read_results(given)) == ["42", "7", "9", "a.jpg", "0"]


def test_references_in_each_format(tmp_path):
    karpathy = {
        "images": [
            {"filename": "a.jpg", "sentences": [{"raw": "A dog"}]},
            {"cocoid": 5, "filename": "b", "sentences": [{"raw": "A cat"}]},
        ]
    }
    assert read_references(karpathy) == {"a.jpg": ["A dog"], "5": ["A cat"]}
    (tmp_path / "tokens.txt").write_text("a.jpg#0\tA dog\na.jpg#1\tA pup\n")
    assert read_references(tmp_path / "tokens.txt") == {"a.jpg": ["A dog", "A pup"]}


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (results({1: "a", 77: "b", 78: "c"}), {}, "2 of its images: 77, 78"),
        (results({1: "a"}) + results({1: "b"}), {}, "entry 2: image 1 has an earlier entry"),
        (results({1: None}), {}, "entry 1: a caption must be text"),
        (results({1: "a" * 10_001}), {}, "the limit is 10,000"),
        ([{"caption": "a"}], {}, "expected keys for an image and a caption"),
        ([], {}, "expected a list"),
        (results(SAID), {"metrics": "cyder"}, "did you mean cider"),
        (results(SAID), {"metrics": "recall"}, "recall needs pairs"),
        (results(SAID), {"group": 5}, "no group 5"),
        (results(SAID), {"top": 0}, "top must be at least 1"),
        (
            results(SAID),
            {"metrics": "spice", "corenlp": "nowhere"},
            "no stanford-corenlp-3.6.0.jar",
        ),
    ],
)
def test_bad_input_is_named(given, options, message):
    with pytest.raises(CaptioningError, match=message):
        captioning.score(given, REFERENCES, **options)


def test_spice_refuses_a_java_that_it_cannot_run_on(monkeypatch):
    monkeypatch.setattr(spice, "java_version", lambda _: 17)
    with pytest.raises(CaptioningError, match="does not run on Java 17"):
        spice.prepare_spice(None)


RANKED = {
    1: ["a cat", "a black cat"],
    2: ["a black cat on a bus", "a bus"],
    3: ["a woman riding", "a horse", "a black cat"],
    4: ["a man", "two men"],
}


def test_recall_by_hand(caplog):
    pairs = ["black_cat", "ride_woman", "red_bus", "big_bird"]
    found = captioning.score(results(RANKED), REFERENCES, pairs=pairs, metrics="recall", top=2)
    assert [(name, *counts.values()) for name, counts in found["pairs"].items()] == [
        ("black_cat", 2, 1),
        ("ride_woman", 1, 1),
        ("red_bus", 1, 0),
        ("big_bird", 0, 0),
    ]
    assert found["R@2"] == pytest.approx((0.5 + 1 + 0) / 3)
    assert found["false_alarms@2"] == pytest.approx((0.5 + 0 + 0 + 0) / 4)
    assert found["breakdown"]["R@2/category/colour, animate"] == 0.5
    assert [found["breakdown"].get(f"R@2/references/{n}") for n in (1, 2, 3)] == [0, 1, None]
    assert "no reference says big_bird" in caplog.text


def test_only_the_results_images_are_parsed_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path))
    seen, parse = [], Parser.__call__
    monkeypatch.setattr(
        Parser, "__call__", lambda self, texts: seen.extend(texts) or parse(self, texts)
    )
    monkeypatch.setattr(java, "find_program", lambda _: None)
    first, again = (
        captioning.score(results({2: "a bus"}), REFERENCES, metrics="graph") for _ in range(2)
    )
    assert sorted(seen) == sorted([*TRUTHS[2], "a bus"])
    assert first == again


def test_a_users_own_concepts(tmp_path):
    (tmp_path / "own.yaml").write_text(
        "inanimate: {seat: [sofa, Couch]}\nquality: {soft: [comfy]}\n"
    )
    references = [{"image_id": 1, "caption": "two soft sofas"}]
    found = captioning.score(
        results({1: "a comfy couch"}),
        references,
        pairs="soft_seat",
        metrics="recall",
        concepts=tmp_path / "own.yaml",
    )
    assert found["R@5"] == 1


def test_the_graph_score_by_hand():
    said = [("kid",), ("kid", "red"), ("kid", "ride", "bike"), ("bike",)]
    true = [("child",), ("youngster",), ("child", "red"), ("child", "two"), ("bicycle",), ("road",)]
    expected = [2 * 3 / (4 + 5), 2 * 2 / (2 + 3), 2 / (1 + 2), math.nan, 1, 0, math.nan]
    assert dict(zip(CATEGORIES, f_scores(said, true), strict=True)) == pytest.approx(
        dict(zip(CATEGORIES, expected, strict=True)), nan_ok=True
    )


def test_diversity_by_hand():
    texts = ["a dog runs on grass", "a dog runs on sand", "a dog runs on"]
    found = captioning.score(results({1: texts}), REFERENCES, metrics="diversity")
    others = {i: texts[:i] + texts[i + 1 :] for i in range(3)}
    each = Bleu().compute_score(others, {i: [text] for i, text in enumerate(texts)})[1][3]
    assert [found["Div-1"], found["Div-2"], found["self-BLEU"]] == pytest.approx(
        [6 / 14, 5 / 14, np.mean(each)]
    )


def test_identical_short_captions_are_not_diverse():
    found = captioning.score(results({1: ["a red bus"] * 5}), REFERENCES, metrics="diversity")
    assert found["self-BLEU"] == pytest.approx(1)


def test_users_text_stays_text_in_a_table():
    assert (
        escape("<b>a|b</b>\n[x](y) *z* black_cat _i_")
        == r"\<b\>a\|b\</b\> \[x\](y) \*z\* black_cat \_i\_"
    )
    assert len(table(["a"], [["b\nc"]]).split("\n")) == 3


def test_the_command_prints_what_the_api_returns(files, capsys):
    arguments = [
        "score",
        files("r.json", results(RANKED)),
        "--references",
        files("t.json", REFERENCES),
    ]
    arguments += ["--pairs", "black_cat,woman_ride", "--metrics", "cider,recall"]
    main([*arguments, "--json"])
    expected = captioning.score(
        results(RANKED), REFERENCES, pairs=["black_cat", "woman_ride"], metrics=["cider", "recall"]
    )
    assert json.loads(capsys.readouterr().out) == expected
    main(arguments)
    assert re.search(
        r"black_cat +\| +2 \| +2 \| 100.0 \(1\d\.\d to 100.0\)", capsys.readouterr().out
    )


def test_compare_gives_paired_differences(files, capsys):
    perfect = results({i: TRUTHS[i][0] for i in TRUTHS})
    found = captioning.compare(results(RANKED), perfect, REFERENCES, metrics="rouge")
    assert found["difference"]["ROUGE_L"] == pytest.approx(1 - found["a"]["ROUGE_L"])
    truths = {n: [f"a dog {'runs ' * (n % 3)}number {n}"] for n in range(20)}
    a, b, references = (
        files("a.json", dict.fromkeys(truths, "a dog")),
        files("b.json", {n: f"{texts[0]} here" for n, texts in truths.items()}),
        files("t.json", truths),
    )
    for second, better in ((b, " B |"), (a, " the same |")):
        main(["compare", a, second, "--references", references, "--metrics", "rouge"])
        assert capsys.readouterr().out.split("\n")[2].endswith(better)
    with pytest.raises(CaptioningError, match="only one has 4"):
        captioning.compare(perfect, perfect[:3], REFERENCES)


def test_a_broken_file_exits_with_its_line_and_no_traceback(tmp_path):
    (tmp_path / "r.json").write_text('[\n{"image_id": 1,}\n]')
    command = [
        sys.executable,
        "-m",
        "captioning",
        "score",
        tmp_path / "r.json",
        "--references",
        "none",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"error: {tmp_path / 'r.json'}, line 2: not JSON")
