"""Tables and plots for a paper."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from runs import made_run

from captioning.evaluation.estimates import Estimate
from captioning.reporting.contest import Contest
from captioning.reporting.front import chosen, main_table
from captioning.reporting.plots import plot_headline
from captioning.reporting.tables import ReportTable

TEXTS = [r"\input{x} 5% & #1 $a_b^c$ ~ {", "[1] * a--b <i>|`", '=SUM(A1), "so"\nthen', "café 犬 🐕"]
SCORE = Estimate(-0.125, np.repeat([-0.2, -0.05], 50))
TABLE = ReportTable("50% of a_b.", ["Name_1", "Score"], [[text, SCORE] for text in TEXTS])


def test_a_csv_has_numbers_and_no_formula():
    header, *rows = csv.reader(io.StringIO(TABLE.csv()))
    assert header == ["Name_1", "Score", "Score SD", "Score low", "Score high"]
    assert [row[0] for row in rows] == [*TEXTS[:2], f"'{TEXTS[2]}", TEXTS[3]]
    assert rows[0][1:] == ["-12.5", "", "-20.0", "-5.0"]


def test_a_table_with_nothing_to_compare_is_a_line_of_text_or_nothing(tmp_path):
    one = ReportTable("", ["System", "Open?", "CIDEr", "METEOR"], [["a_b*", "closed", SCORE, None]])
    assert one.publish(tmp_path, "one") == r"**a_b\***. Open? closed; CIDEr: -12.5 (-20.0 to -5.0)."
    assert replace(one, rows=[]).publish(tmp_path, "none") == ""
    assert not list(tmp_path.iterdir())
    two = replace(one, rows=[*one.rows] * 2).publish(tmp_path, "two")
    assert "| CIDEr" in " ".join(two.split()) and "METEOR" not in two
    assert sorted(path.name for path in tmp_path.glob("tables/*")) == ["two.csv", "two.tex"]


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
    contest = Contest.of(
        made_run({"updown": [(0.04, 0, 0.5), (0.06, 0, 0.5)], "blind": (0, 0, 0.1)})
    )
    main_table(contest, chosen(contest)).publish(tmp_path, "main")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\input{{tables/main}}"
        f"\n{TABLE.latex()}{ReportTable('', ['Wide'], [['wide ' * 30]]).latex()}\\end{{document}}"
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
