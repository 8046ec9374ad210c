"""The first page: what was found, one table, one plot, a few captions, and the back ends."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from captioning.evaluation.sense import PRECISION, UNATTESTED
from captioning.reporting.backends import backends
from captioning.reporting.cases import Cases
from captioning.reporting.contest import Contest
from captioning.reporting.counted_words import words_table
from captioning.reporting.examples import first_examples
from captioning.reporting.image_counts import image_note
from captioning.reporting.markdown import page
from captioning.reporting.plots import plot_headline
from captioning.reporting.provenance import run_notes
from captioning.reporting.rows import ReportRow
from captioning.reporting.samples import protocol_notes, sample_blocks
from captioning.reporting.summary import sentences, too_few
from captioning.reporting.tables import Table, label
from captioning.reporting.wording import (
    NAMED,
    OPEN,
    TITLES,
    WORDS,
    length,
    named,
    scale_note,
    warning,
)

LEADERS, EXTERNAL = 2, 2
ALWAYS = ("analogy", "analogy_rank", "modules", "composer_learned", "composer_first")
RULE = (
    "the best two, the best closed one, their baselines, and whichever the run has of RAC, CNM, "
    "the composers, the rows for scale, and two external ones"
)
PAGES = {
    "scores.md": "Every system and metric",
    "examples.md": "examples",
    "composer.md": "the composers",
    "claims.md": "the papers' claims",
    "rac.md": "RAC's tables",
    "cnm.md": "CNM's tables",
    "parts.md": "checks of the models' parts",
    "setup.md": "all settings",
    "time.md": "hardware and time",
}


def chosen(contest: Contest) -> list[ReportRow]:
    """By RULE, then the rows that give the scale."""
    rows, ranked, base = contest.run.rows[contest.kind], contest.ranked(), contest.baseline
    closed = [row for row in ranked if row.open is False][:1]
    keys = {row.key for row in (*ranked[:LEADERS], *closed)} | set(ALWAYS)
    keys |= {f"{base.key}_{row.variant}" for row in ranked if row.key in keys}
    keys.update([row.key for row in ranked if row.role == "outside"][:EXTERNAL])
    return [
        base,
        *(row for row in ranked if row.key in keys),
        *(row for row in rows.values() if row.role == "scale"),
    ]


def headline_metrics(contest: Contest) -> list[str]:
    further = ["Bleu_4", "METEOR"]
    if contest.is_recall:
        further = [PRECISION, UNATTESTED, "R@1", *contest.run.alarms(contest.kind, 1)]
    return list(dict.fromkeys([contest.metric, "CIDEr", *further]))


def main_table(contest: Contest, rows: list[ReportRow]) -> Table:
    run, kind = contest.run, contest.kind
    metrics = [
        m for m in headline_metrics(contest) if any(contest.score(row.key, m) for row in rows)
    ]
    cells = [
        [*named(run, kind, row.key), *(contest.score(row.key, m) for m in metrics), length(row)]
        for row in rows
    ]
    return Table(
        f"{TITLES[kind]}.",
        [*NAMED, *map(label, metrics), WORDS],
        cells,
        labels=len(NAMED),
        brief=[label(metric) for metric in metrics[1:]],
    )


def _notes(contest: Contest, rows: list[ReportRow]) -> str:
    run, kind = contest.run, contest.kind
    groups, everyone = sum(split.kind == kind for split in run.splits), run.results[kind]
    lacking = "lack the concept"
    if kind == "common":
        lacking = "have only its noun, or only its modifier, whichever is more"
    notes = [
        f"{TITLES[kind]}, the mean of {groups} groups." if groups > 1 else f"{TITLES[kind]}.",
        scale_note(run, kind),
    ]
    if contest.is_recall:
        notes += [
            "Net recall@1 is how often the first caption says it on pictures that show it (R@1), less "
            f"how often on those that {lacking}: guessing nets 0.",
        ]
    notes.append(OPEN)
    if len(rows) < len(everyone):
        notes.append(f"Of {len(everyone)} rows, these are {RULE}.")
    return " ".join(notes)


def _words(contest: Contest) -> Iterator[str]:
    scores = contest.run.results[contest.kind]
    systems = {row.key: scores[row.key] for row in (contest.baseline, *contest.ranked()[:1])}
    for table in words_table(scores[contest.baseline.key], systems):
        yield (
            f"**Words.** {table.caption} A system's are counted in its top {contest.run.top} "
            "captions at its first seed, hits and false alarms alike."
        )
        yield table.markdown()


def front_page(contest: Contest, cases: Mapping[str, Cases], out: Path) -> str:
    run, rows = contest.run, chosen(contest)
    shown = cases[next(split.name for split in run.splits if split.kind == contest.kind)]
    plot_headline(run, contest.kind, rows, [contest.metric, "CIDEr"], out / "plots/headline.png")
    return page(
        f"# Report: {run.params['profile']}",
        *sentences(contest),
        too_few(contest),
        warning(run),
        run_notes(run),
        main_table(contest, rows).publish(out, "main"),
        f"![{label(contest.metric)} of the table's rows, with intervals](plots/headline.png)",
        _notes(contest, rows),
        image_note(run, contest.kind),
        *_words(contest),
        *sample_blocks(run, contest.kind, headline_metrics(contest), out),
        protocol_notes(run, contest.kind),
        *first_examples(shown, run.dataset == "scenes"),
        f"**Back ends.** {backends(run)}",
        " · ".join(f"[{title}]({name})" for name, title in PAGES.items())
        + ". A run also writes `report.html`, to browse captions beside their pictures, and "
        "`gallery/README.md`; git ignores both. Each plot is also a PDF in `plots/`.",
    )
