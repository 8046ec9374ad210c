"""Render a table as Markdown, LaTeX (booktabs) or CSV, with users' text escaped for each."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import wrap

from captioning.base.files import write_text
from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import points, table, table_or_line

type TableCell = str | int | float | Estimate | None

LABELS = {
    "Bleu_": "BLEU-",
    "ROUGE_L": "ROUGE-L",
    "net_recall": "Net recall",
    "noun_false_alarms": "Noun false alarms",
    "modifier_false_alarms": "Modifier false alarms",
    "pair_precision": "Pair precision",
    "unattested_pairs": "Unattested pairs",
    "CIDEr_held_out": "CIDEr where a pair is shown",
    "false_alarms": "False alarms",
}
LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # else read as arguments of `\\` or a rule
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "λ": r"$\lambda$",
    "–": "--",
}
# pdfLaTeX fails on a character that its default fonts lack, so we write the code point instead.
UNPRINTABLE = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĆćČčĞğıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž—‘’“”]")


def label(metric: str) -> str:
    for name, shown in LABELS.items():
        metric = metric.replace(name, shown)
    return metric


def latex_text(value: object) -> str:
    text = re.sub("-(?=-)", "-\0", " ".join(str(value).replace("\0", " ").split()))
    text = text.translate(str.maketrans({**LATEX, "\0": "{}"}))
    return UNPRINTABLE.sub(lambda found: f"{{[}}U+{ord(found[0]):04X}{{]}}", text)


def _csv_text(value: TableCell) -> TableCell:
    """Prefix a quote to text that a spreadsheet would otherwise run as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def _csv_figures(cell: TableCell) -> list[TableCell]:
    if not isinstance(cell, Estimate):
        return [_csv_text(cell), None, None, None]
    numbers = (cell.value, cell.spread, *cell.ends)
    return [None if number is None else round(100 * number, 3) + 0.0 for number in numbers]


@dataclass(frozen=True)
class ReportTable:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    labels: int = 1  # how many leading columns hold text, and align left
    signed: Collection[str] = ()  # columns of differences, shown with + or -
    brief: Collection[str] = ()  # columns whose intervals appear only in the CSV
    stacked: bool = False  # whether the LaTeX has every interval, on a line below its score
    latex_label: str = ""

    def _shown(self, column: str, cell: TableCell, brief: bool = False) -> str:
        if cell is None or isinstance(cell, Estimate):
            text = points(cell, column in self.signed)
            return text.partition(" (")[0] if brief or column in self.brief else text
        return f"{cell:+.1f}" if column in self.signed and not isinstance(cell, str) else str(cell)

    def _texts(self) -> list[list[str]]:
        return [list(map(self._shown, self.header, row)) for row in self.rows]

    def markdown(self) -> str:
        return table(self.header, self._texts(), self.labels)

    def on_page(self) -> str:
        """Markdown for a report's page, where a single row becomes a line of text."""
        return table_or_line(self.header, self._texts(), self.labels)

    def latex(self, intervals: bool = True) -> str:
        """Without `intervals`, only differences keep theirs, so that a wide table fits a page."""

        def cell(column: str, value: TableCell) -> str:
            brief = not (intervals or self.stacked or column in self.signed)
            text = self._shown(column, value, brief)
            if not isinstance(value, Estimate):
                return latex_text(text)
            text = latex_text(text.replace("-", "−"))
            score, _, interval = text.partition(" (")
            if not (self.stacked and interval):
                return text
            return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{score}\\\scriptsize({interval}\end{{tabular}}"

        def heading(index: int, title: str) -> str:
            lines = list(map(latex_text, wrap(title, 12, break_long_words=False))) or [""]
            side = "l" if index < self.labels else "r"
            return lines[0] if len(lines) == 1 else rf"\shortstack[{side}]{{{r'\\'.join(lines)}}}"

        def line(cells: Sequence[str]) -> str:
            return " & ".join(cells) + r" \\"

        scores = [cell for row in self.rows for cell in row if isinstance(cell, Estimate)]
        seeds = "; ± is the SD over seeds" if any(e.spread is not None for e in scores) else ""
        has_scores = scores or any(isinstance(cell, float) for row in self.rows for cell in row)
        caption = f"{self.caption} Scores are times 100{seeds}." if has_scores else self.caption
        gap = r"\addlinespace[2pt] " if self.stacked else ""
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}. With graphicx too, a table that is too wide shrinks.",
                r"\begin{table*}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{latex_text(caption)}}}",
                *([rf"\label{{{self.latex_label}}}"] if self.latex_label else []),
                r"\smallskip\sbox0{%",
                rf"\begin{{tabular}}{{{('l' * self.labels).ljust(len(self.header), 'r')}}}",
                r"\toprule",
                line([heading(*each) for each in enumerate(self.header)]),
                r"\midrule",
                *(gap + line(list(map(cell, self.header, row))) for row in self.rows),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\ifdefined\resizebox\ifdim\wd0>\linewidth",
                r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
                r"\usebox0",
                r"\end{table*}",
                "",
            ]
        )

    def csv(self) -> str:
        """Each score gets four columns: its value times 100, SD over seeds, and interval's ends."""
        scored = [
            any(isinstance(row[index], Estimate) for row in self.rows)
            for index in range(len(self.header))
        ]
        file = io.StringIO()
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            _csv_text(title + end)
            for title, score in zip(self.header, scored, strict=True)
            for end in (("", " SD", " low", " high") if score else ("",))
        )
        writer.writerows(
            [
                part
                for cell, score in zip(row, scored, strict=True)
                for part in (_csv_figures(cell) if score else [_csv_text(cell)])
            ]
            for row in self.rows
        )
        return file.getvalue()

    def publish(self, report: Path, name: str) -> str:
        """Write `tables/NAME.tex` and `.csv` if there are rows to compare, and return Markdown.

        Empty columns are dropped. The Markdown names the files but has no link to them, because
        pages are committed to git and `tables/` is not.
        """
        columns = [
            column
            for column in zip(self.header, *self.rows, strict=True)
            if any(cell is not None for cell in column[1:])
        ]
        if not columns:
            return ""
        header, *rows = zip(*columns, strict=True)
        kept = replace(self, header=header, rows=rows)
        if len(rows) == 1:
            return kept.on_page()
        write_text(report / f"tables/{name}.tex", kept.latex(intervals=False))
        write_text(report / f"tables/{name}.csv", kept.csv())
        return f"{kept.markdown()}\n\nAs LaTeX and CSV: `tables/{name}.tex`, `.csv`"
