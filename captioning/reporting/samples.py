"""Compare external systems that captioned only a sample with the baseline on the same sample."""

from collections.abc import Sequence

from captioning.reporting.markdown import escape
from captioning.reporting.rows import ReportRow
from captioning.reporting.run import Run
from captioning.reporting.tables import ReportTable, TableCell, label
from captioning.reporting.wording import FEW_FOR_A_PAIR, NAMED, called, named


def sampled_rows(run: Run, kind: str) -> list[ReportRow]:
    return [row for row in run.rows[kind].values() if row.sample]


def sample_table(run: Run, kind: str, row: ReportRow, metrics: Sequence[str]) -> ReportTable:
    scores = {row.key: run.means[kind][row.key]}
    if baseline := run.baseline_on_sample(kind, row.key):
        scores[run.baseline(kind).key] = baseline
    shown = [metric for metric in metrics if metric in scores[row.key].estimates]
    rows: list[list[TableCell]] = [
        [*named(run, kind, key), *map(own.estimates.get, shown)] for key, own in scores.items()
    ]
    titles = list(map(label, shown))
    caption = f"On a sample of {scores[row.key].images:,} images."
    return ReportTable(caption, [*NAMED, *titles], rows, labels=len(NAMED), brief=titles[1:])


def sample_note(run: Run, kind: str, row: ReportRow) -> str:
    scores = run.means[kind][row.key]
    note = (
        f"{called(row)} captioned only {scores.images:,} of the scored images, so it is compared "
        "separately, with the baseline's first seed on the same images."
    )
    # Every pair has equal weight in the mean, so the rarest pair limits its accuracy.
    sizes = [pair["images"] for pair in scores.pairs.values()]
    if sizes and min(sizes) < FEW_FOR_A_PAIR:
        lacking = ", and so is left out of the mean" if 0 in sizes else ""
        note += (
            f" The figures are rough: its rarest pair has {min(sizes)} of these images{lacking}."
        )
    return note


def protocol_notes(run: Run, kind: str) -> str:
    rows = run.rows[kind].values()
    return " ".join(f"{called(r)}: {escape('; '.join(r.notes))}." for r in rows if r.notes)
