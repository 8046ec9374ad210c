"""A metric of the user's own."""

import json
import shutil

import pytest
from conftest import ROOT

import captioning
from captioning import CaptioningError
from captioning.cli import main

REFERENCES = [{"image_id": n, "caption": f"picture number {n}"} for n in range(12)]


def results(text):
    return [{"image_id": n, "caption": text} for n in range(12)]


def test_the_example_is_scored_and_compared(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(ROOT / "examples/brevity.py", "mine.py")
    for name, value in (
        ("a", results("a dog")),
        ("b", results("a dog in a park")),
        ("r", REFERENCES),
    ):
        (tmp_path / f"{name}.json").write_text(json.dumps(value))
    main(["compare", "a.json", "b.json", "--references", "r.json", "--metrics", "mine:Brevity"])
    cells = [cell.strip() for cell in capsys.readouterr().out.split("\n")[2].split("|")]
    assert (cells[1], cells[2][:14], cells[-2]) == ("too_long", "0.0 (0.0 to 26", "A")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("class Mine: pass", "must subclass captioning.Metric"),
        ("class Mine(Metric): pass", "must define score"),
        ("class Mine(Metric):\n def score(self, s): return {'x': [1]}", "each of the 12 images"),
        ("class Mine(Metric):\n def score(self, s): return {'x': s.captions}", "one finite number"),
        ("class Mine(Metric):\n def score(self, s): return {'a/b': [1] * 12}", "without / or @"),
    ],
)
def test_a_wrong_plugin_is_named(tmp_path, monkeypatch, body, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(f"from captioning import Metric\n{body}\n")
    with pytest.raises(CaptioningError, match=message):
        captioning.score(results("a dog"), REFERENCES, metrics="mine:Mine")
