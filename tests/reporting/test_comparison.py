"""What `score` and `compare` give for a paper, and for a browser."""

import csv
import io
import json
import shutil
import subprocess

import pytest
from PIL import Image

import captioning
from captioning.cli import main

FILES = {
    "truth": {"1.png": ["A black dog runs."], "2.png": ["A brown dog."], "3.png": ["A black dog."]},
    "a": {"1.png": ["a dog"], "2.png": ["a dog"], "3.png": ["a black dog"]},
    "b": {
        "1.png": ["<mark>so</mark> a black dog"],
        "2.png": ["a black dog"],
        "3.png": ["a black dog"],
    },
}
OPTIONS = ["--references", "truth.json", "--pairs", "black_dog"]
SCORE = ["score", "a.json", *OPTIONS, "--metrics", "recall"]
COMPARE = ["compare", "a.json", "b.json", *OPTIONS, "--metrics", "recall"]


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, captions in FILES.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(captions))
    for name in FILES["truth"]:
        Image.new("RGB", (40, 30), "teal").save(tmp_path / name)

    def run(*arguments):
        main(arguments)
        return capsys.readouterr().out

    return run


def test_a_csv_is_one_table_with_the_figures_of_the_json(printed):
    found = captioning.compare(
        "a.json", "b.json", "truth.json", pairs="black_dog", metrics="recall"
    )
    assert json.loads(printed(*COMPARE, "--json")) == found
    scores, gaps = (
        {row["Metric"]: row for row in csv.DictReader(io.StringIO(printed(*command, "--csv")))}
        for command in (SCORE, COMPARE)
    )
    at_one = {name for name in found["a"]["intervals"] if "@5" not in name}  # each has one caption
    assert scores.keys() == gaps.keys() == at_one | {"mean length"}
    assert float(scores["R@1/pair/black_dog"]["Score"]) == 50
    assert [float(gaps["net_recall@1"][key]) for key in ("A", "B", "B - A")] == [50, 0, -50]
    assert float(gaps["mean length"]["A"]) == pytest.approx(7 / 3, abs=1e-3)


@pytest.mark.slow
def test_the_latex_compiles_and_fits_the_page(printed, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = printed(*SCORE, "--latex") + printed(*COMPARE, "--latex")
    assert r"Net recall@1 & 50.0 & 0.0 & $-$50.0 (" in tables
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}x"
        f"\n{tables}\\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    assert (
        "Overfull" not in subprocess.run(command, check=True, capture_output=True, text=True).stdout
    )


def test_the_page_writes_over_no_results(printed, tmp_path):
    with pytest.raises(SystemExit):
        printed(*COMPARE, "--html", "b.json")
    assert json.loads((tmp_path / "b.json").read_text()) == FILES["b"]


@pytest.mark.slow
def test_two_results_files_get_the_reports_page_though_pictures_are_lost(printed, tmp_path, tab):
    (tmp_path / "2.png").unlink()
    (tmp_path / "3.png").write_text("not a picture")
    table = printed("compare", "a.json", "b.json", *OPTIONS, "--images", ".", "--html", "ab.html")
    assert "CIDEr" in table and "CLIP" not in table
    tab.goto((tmp_path / "ab.html").as_uri())
    assert "Net recall@1: 50.0 for A and 0.0 for B" in tab.inner_text("#lead")
    assert (tab.locator("article").count(), tab.locator("img").count()) == (3, 1)
    tab.select_option("#of-a", "miss")
    assert tab.locator(".caption").all_text_contents() == ["a dog", "<mark>so</mark> a black dog"]
    assert tab.locator(".tag").all_text_contents() == ["miss: black_dog", "hit: black_dog"]
    assert tab.evaluate("(i => i.decode().then(() => i.naturalWidth))(document.images[0])") == 40
