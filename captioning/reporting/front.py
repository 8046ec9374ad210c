"""`README.md`: the summary, the main table and plot, example captions, and the back ends."""

from collections.abc import Collection, Mapping
from pathlib import Path

from captioning.evaluation.sense import PRECISION, SENSE, UNATTESTED
from captioning.reporting.backends import backends
from captioning.reporting.cases import Cases
from captioning.reporting.contest import Contest, reranked_baseline
from captioning.reporting.cuts import cuts_note, gather_cuts
from captioning.reporting.examples import first_examples
from captioning.reporting.image_counts import image_note
from captioning.reporting.markdown import page
from captioning.reporting.plots import plot_headline
from captioning.reporting.prototype_coverage import coverage_note
from captioning.reporting.provenance import flow_notes
from captioning.reporting.rows import ReportRow
from captioning.reporting.samples import protocol_notes, sample_note, sampled_rows
from captioning.reporting.summary import sentences, too_few
from captioning.reporting.tables import ReportTable, label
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
ALWAYS = (
    "analogy",
    "analogy_cover",
    "analogy_rank",
    "modules",
    "composer_mbr",
    "composer_learned",
    "composer_first",
)
RULE = (
    "the two best systems, the best closed system, their baselines, RAC, CNM, the composers, the "
    "reference rows and two external systems, where the run has them"
)
RECALL_NOTES = {
    "common": [
        "*R@1* is how often the first caption says a pair, on images whose references say it.",
        "*False alarms* are how often the first caption says the pair on images whose references have "
        "its noun, or its modifier (the adjective or verb), but not the pair.",
        "*Net recall@1* is R@1 minus the larger of those two rates, so guessing scores about 0. All "
        "three are computed for each pair and then averaged.",
    ],
    "rare": [
        "*R@1* is how often the first caption says a concept, on images whose references say it.",
        "*False alarms* are how often the first caption says the concept on the other images.",
        "*Net recall@1* is R@1 minus false alarms, so guessing scores about 0.",
    ],
}
PAGES = {
    "scores.md": "Every system and metric",
    "why.md": "why pairs are not said",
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
    """The rows of the main table, as RULE describes them: the baseline first, reference rows last."""
    rows, ranked, base = contest.run.rows[contest.kind], contest.ranked(), contest.baseline
    closed = [row for row in ranked if row.open is False][:1]
    keys = {row.key for row in (*ranked[:LEADERS], *closed)} | set(ALWAYS)
    reranked = [reranked_baseline(contest.run, contest.kind, r) for r in ranked if r.key in keys]
    keys.update(filter(None, reranked))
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


def main_table(contest: Contest, rows: list[ReportRow]) -> ReportTable:
    run, kind = contest.run, contest.kind
    metrics = [
        m for m in headline_metrics(contest) if any(contest.score(row.key, m) for row in rows)
    ]
    cells = [
        [*named(run, kind, row.key), *(contest.score(row.key, m) for m in metrics), length(row)]
        for row in rows
    ]
    return ReportTable(
        f"{TITLES[kind]}.",
        [*NAMED, *map(label, metrics), WORDS],
        cells,
        labels=len(NAMED),
        brief=[label(metric) for metric in metrics[1:]],
    )


def _notes(contest: Contest, rows: list[ReportRow]) -> str:
    run, kind = contest.run, contest.kind
    groups, everyone = len(run.groups(kind)), run.results[kind]
    over = f", as the mean of {groups} groups" if groups > 1 else ""
    notes = [f"{TITLES[kind]}{over}. {scale_note(run, kind)}"]
    if len(rows) < len(everyone):
        notes[0] += f" Of the run's {len(everyone)} rows, the table shows {RULE}."
    if contest.is_recall:
        notes += RECALL_NOTES.get(kind, [])
    if kind == "common" and (coverage := coverage_note(run, (row.key for row in rows))):
        notes.append(coverage)
    if contest.score(contest.baseline.key, PRECISION):
        notes.append(SENSE)
    notes += [f"*{WORDS}* is the mean length of the first captions.", OPEN]
    notes += [image_note(run, kind), cuts_note(gather_cuts(run)), f"**Back ends.** {backends(run)}"]
    return "\n".join(f"- {note}" for note in notes)


def _pointers(contest: Contest) -> str:
    """Name the tables in `scores.md` that a reader of the first page should know about."""
    run, kind = contest.run, contest.kind
    notes = [sample_note(run, kind, row) for row in sampled_rows(run, kind)]
    if notes:
        notes.append("[The scores page](scores.md) has that comparison.")
    if contest.is_recall:
        notes.append(
            "To check what was measured, see [the words that counted](scores.md) for each pair."
        )
    return " ".join(notes)


def front_page(
    contest: Contest, cases: Mapping[str, Cases], why: str, pages: Collection[str], out: Path
) -> str:
    """`pages` names the other pages that have results, and so get a link."""
    run, rows = contest.run, chosen(contest)
    shown = cases[run.groups(contest.kind)[0].name]
    plot_headline(run, contest.kind, rows, [contest.metric, "CIDEr"], out / "plots/headline.png")
    return page(
        f"# Report: {run.params['profile']}",
        *sentences(contest),
        too_few(contest),
        warning(run),
        flow_notes(run),
        main_table(contest, rows).publish(out, "main"),
        f"![{label(contest.metric)} of the table's rows, with intervals](plots/headline.png)",
        _notes(contest, rows),
        _pointers(contest),
        protocol_notes(run, contest.kind),
        why,
        *first_examples(shown, run.dataset == "scenes"),
        " · ".join(f"[{title}]({name})" for name, title in PAGES.items() if name in pages)
        + ". The run also writes files that git ignores: `report.html` and `gallery/`, which show "
        "captions beside their pictures; `tables/`; and a PDF of each plot in `plots/`.",
    )
