"""`tables/paper.tex`: the main result as one table, with a caption that explains it in full."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from captioning.evaluation.sense import PRECISION
from captioning.reporting.contest import Contest
from captioning.reporting.front import chosen, headline_metrics
from captioning.reporting.provenance import CREDITS
from captioning.reporting.rows import ReportRow
from captioning.reporting.tables import ReportTable, TableCell, label
from captioning.reporting.wording import HEADLINE, TITLES, named

RECALL = {
    "common": "R@1 is how often the first caption says a pair, on images whose references say it. "
    "False alarms are how often it says the pair on images whose references have its noun, or its "
    "modifier, but not the pair. Net recall is R@1 minus the larger rate. Each is a mean over pairs.",
    "rare": "R@1 is how often the first caption says a concept, on images whose references say it. "
    "False alarms are how often it says the concept on other images. Net recall is R@1 minus false "
    "alarms. Each is a mean over concepts.",
}
PRECISION_NOTE = (
    "Pair precision is the share of a caption's adjective-noun and subject-verb pairs that a reference "
    "confirms."
)
OPEN_NOTE = "An open system has a part that was trained on text other than the training captions."
PEOPLE_NOTE = "People scores each reference against its image's other references."


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(set(counts))
    return f"{ordered[0]:,}" + (f" to {ordered[-1]:,}" if len(ordered) > 1 else "")


def _sizes(contest: Contest) -> Iterator[str]:
    run, kind = contest.run, contest.kind
    scores, groups = run.results[kind][contest.baseline.key], len(run.groups(kind))
    part = "validation" if run.part == "val" else "test"
    summed = f", summed over {groups} groups with their own models" if groups > 1 else ""
    yield f"n is the number of {part} images{summed}."
    if shown := [pair["images"] for pair in scores.pairs.values() if pair["images"]]:
        target = "pair" if kind == "common" else "concept"
        targets = f"Each of the {len(shown)} {target}s" if len(shown) > 1 else f"The one {target}"
        yield f"{targets} is in {_span(shown)} of them."
    controls = (scores.details.get(key, {}) for key in ("noun_images", "modifier_images"))
    if counts := [count for each in controls for count in each.values() if count]:
        yield f"Each pair's rates of false alarms are over {_span(counts)} images."


def _caption(contest: Contest, rows: list[ReportRow], metrics: list[str]) -> Iterator[str]:
    run, kind = contest.run, contest.kind
    data = None if run.dataset == "own" else CREDITS.get(run.dataset)
    yield f"{TITLES[kind]} on {data}." if data else f"{TITLES[kind]}."
    if len(rows) < len(run.results[kind]):
        yield f"Of {len(run.results[kind])} rows, {len(rows)} are shown, including the best."
    if HEADLINE in metrics and kind in RECALL:
        yield RECALL[kind]
    if PRECISION in metrics:
        yield PRECISION_NOTE
    yield OPEN_NOTE
    if any(row.key == "people" and row.is_yardstick for row in rows):
        yield PEOPLE_NOTE
    yield from _sizes(contest)
    seeds = ", and over seeds where there are several" * any(len(row.seeds) > 1 for row in rows)
    yield f"In parentheses are 95% intervals over images{seeds}."


def manuscript_table(contest: Contest) -> ReportTable:
    run, kind, rows = contest.run, contest.kind, chosen(contest)
    wanted = [HEADLINE, "R@1", *run.beside_recall(kind, 1), "CIDEr"]
    metrics = [
        metric
        for metric in (wanted if contest.is_recall else headline_metrics(contest))
        if any(contest.score(row.key, metric) for row in rows)
    ]
    names = Counter(row.name for row in rows)
    cells: list[list[TableCell]] = []
    for row in rows:
        name, key, mark = named(run, kind, row.key)
        sizes = len(row.seeds) or None, run.results[kind][key].images
        scores = (contest.score(key, metric) for metric in metrics)
        cells.append([name if names[row.name] == 1 else f"{name} ({key})", mark, *sizes, *scores])
    return ReportTable(
        " ".join(_caption(contest, rows, metrics)),
        ["System", "Open?", "Seeds", "n", *map(label, metrics)],
        cells,
        labels=2,
        stacked=True,
        latex_label=f"tab:{run.params['profile']}-main",
    )


def publish_manuscript_table(contest: Contest, out: Path) -> str:
    """Write the table if it has rows to compare, and return the sentence that names its file."""
    table = manuscript_table(contest)
    if len(table.rows) < 2:
        return ""
    table.publish(out, "paper")
    return (
        "For a paper, `tables/paper.tex` has the main result as one LaTeX table, with its intervals, "
        "numbers of images, caption and label."
    )
