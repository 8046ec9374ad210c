"""Tables and plots for a paper."""

import csv
import io
import shutil
import subprocess

import numpy as np
import pytest
from runs import made_run

from captioning.evaluation.estimates import Estimate
from captioning.reporting.contest import Contest
from captioning.reporting.front import chosen, main_table
from captioning.reporting.plots import plot_headline
from captioning.reporting.tables import Table

TEXTS = [r"\input{x} 5% & #1 $a_b^c$ ~ {", "[1] * a--b <i>|`", '=SUM(A1), "so"\nthen', "café 犬 🐕"]
SCORE = Estimate(-0.125, np.repeat([-0.2, -0.05], 50))
TABLE = Table("50% of a_b.", ["Name_1", "Score"], [[text, SCORE] for text in TEXTS])


def test_a_csv_has_numbers_and_no_formula():
    header, *rows = csv.reader(io.StringIO(TABLE.csv()))
    assert header == ["Name_1", "Score", "Score SD", "Score low", "Score high"]
    assert [row[0] for row in rows] == [*TEXTS[:2], f"'{TEXTS[2]}", TEXTS[3]]
    assert rows[0][1:] == ["-12.5", "", "-20.0", "-5.0"]


def test_a_plot_is_a_pdf_too_and_the_same_each_time(tmp_path):
    run = made_run({"updown": (0.04, 0, 0.5), "people": (0.3, 0, 0.9)})
    for name in "ab":
        rows = list(run.rows["common"].values())
        plot_headline(run, "common", rows, ["net_recall@1"], tmp_path / f"{name}.png")
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert pdf == (tmp_path / "b.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


@pytest.mark.slow
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_tables_compile_and_text_stays_text(tmp_path, packages):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex or pdftotext is not installed")
    contest = Contest.of(made_run({"updown": [(0.04, 0, 0.5), (0.06, 0, 0.5)]}))
    main_table(contest, chosen(contest)).publish(tmp_path, "main")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\input{{tables/main}}"
        f"\n{TABLE.latex()}{Table('', ['Wide'], [['wide ' * 30]]).latex()}\\end{{document}}"
    )
    for command in (
        "pdflatex -halt-on-error -interaction=batchmode paper",
        "pdftotext -raw paper.pdf",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    text = "".join((tmp_path / "paper.txt").read_text().split())
    for words in (r"\input{x}5%&#1$a", "[1]*a--b<i>|", "=SUM(A1)", "[U+72AC]", "5.0±1.4", "−12.5"):
        assert words in text
    assert ("Overfull" in (tmp_path / "paper.log").read_text()) == (packages == "booktabs")
