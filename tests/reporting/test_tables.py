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
from captioning.reporting.manuscript import manuscript_table, publish_manuscript_table
from captioning.reporting.markdown import points
from captioning.reporting.plots import plot_headline
from captioning.reporting.tables import ReportTable

TEXTS = [r"\input{x} 5% & #1 $a_b^c$ ~ {", "[1] * a--b <i>|`", '=SUM(A1), "so"\nthen', "café 犬 🐕"]
SCORE = Estimate(-0.125, np.repeat([-0.2, -0.05], 50))
TABLE = ReportTable("50% of a_b.", ["Name_1", "Score"], [[text, SCORE] for text in TEXTS])


def typeset(folder, packages, body, passes=1):
    """The text of the PDF that LaTeX makes of the body, without spaces."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex or pdftotext is not installed")
    (folder / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{body}\end{{document}}"
    )
    latex = "pdflatex -halt-on-error -interaction=batchmode paper"
    for command in (*[latex] * passes, "pdftotext -raw paper.pdf"):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return "".join((folder / "paper.txt").read_text().split())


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
    contest = Contest.of(
        made_run({"updown": [(0.04, 0, 0.5), (0.06, 0, 0.5)], "blind": (0, 0, 0.1)})
    )
    main_table(contest, chosen(contest)).publish(tmp_path, "main")
    wide = ReportTable("", ["Wide"], [["wide " * 30]])
    text = typeset(tmp_path, packages, f"\\input{{tables/main}}\n{TABLE.latex()}{wide.latex()}")
    for words in (r"\input{x}5%&#1$a", "[1]*a--b<i>|", "=SUM(A1)", "[U+72AC]", "5.0±1.4", "−12.5"):
        assert words in text
    assert ("Overfull" in (tmp_path / "paper.log").read_text()) == (packages == "booktabs")


def paper_contest():
    rates = {
        "updown": [(0.04, 0, 0.5), (0.06, 0, 0.5)],
        "mine": (0.2, 0.1, 0.6),
        "blind": (0, 0, 0.1),
    }
    run = made_run(rates)
    run.rows["common"]["mine"] = replace(run.rows["common"]["mine"], name=TEXTS[0])
    return Contest.of(run)


def test_the_table_for_a_paper_has_recall_beside_its_costs_and_says_what_n_is(tmp_path):
    table = manuscript_table(paper_contest())
    costs = ["Noun false alarms@1", "Pair precision"]
    assert table.header == ["System", "Open?", "Seeds", "n", "Net recall@1", "R@1", *costs, "CIDEr"]
    assert [row[2:4] for row in table.rows] == [[2, 400], [1, 400], [1, 400]]
    assert "n is the number of test images. The one pair is in 400 of them." in table.caption
    assert "95% intervals over images, and over seeds" in table.caption
    assert publish_manuscript_table(Contest.of(made_run({"updown": (0, 0, 0.5)})), tmp_path) == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_table_for_a_paper_compiles_as_it_is_and_can_be_cited(tmp_path):
    contest = paper_contest()
    assert "`tables/paper.tex`" in publish_manuscript_table(contest, tmp_path)
    body = r"\input{tables/paper} See Table~\ref{tab:own-main}."
    text = typeset(tmp_path, "booktabs,graphicx", body, passes=2)
    assert "SeeTable1." in text and r"\input{x}5%&#1$a" in text
    assert "Overfull" not in (tmp_path / "paper.log").read_text()
    for row in manuscript_table(contest).rows:
        for score in row[4:]:
            assert "".join(points(score).replace("-", "−").split()) in text
