"""`scores.md`: every score of every row, and each row's difference from its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from captioning.evaluation.scores import Scores
from captioning.evaluation.sense import PRECISION, SENSE, UNATTESTED
from captioning.reporting.backends import ranker
from captioning.reporting.contest import Contest, reranked_baseline
from captioning.reporting.counted_words import words_table
from captioning.reporting.front import chosen
from captioning.reporting.manuscript import publish_manuscript_table
from captioning.reporting.markdown import listed, page, section, table_or_line
from captioning.reporting.plots import plot_recall, plot_steps, plot_trade
from captioning.reporting.prototype_coverage import coverage_note
from captioning.reporting.rows import ReportRow, readable
from captioning.reporting.run import Run
from captioning.reporting.samples import protocol_notes, sample_note, sample_table, sampled_rows
from captioning.reporting.tables import ReportTable, TableCell, label
from captioning.reporting.verdicts import NEGLIGIBLE, judged
from captioning.reporting.wording import (
    HEADLINE,
    NAMED,
    OPEN,
    TITLES,
    WORDS,
    length,
    method_note,
    named,
    scale_note,
    warning,
)
from captioning.systems.config import SystemConfig

FOR_SCALE = "none: a reference row"
HEDGES = ("composer", "updown_diverse")  # systems that gain only below the first caption
# The remaining metrics get one table per family. A family is given by its metrics' name prefixes.
FAMILIES = {
    "Overlap": ("Bleu", "METEOR", "ROUGE"),
    "SPICE": ("SPICE",),
    "GraphF": ("GraphF",),
    "Diversity": ("Div", "self"),
    "Other": ("",),
}
NOTES = {
    "top": "A pair counts if any of these captions says it. Pair precision is of the first caption.",
    "by_references": "Each numbered column has the images for which that many references say the "
    "pair or concept. 5 means 5 or more.",
}


def columns_under(systems: Mapping[str, Scores], start: str) -> dict[str, str]:
    names = (name for scores in systems.values() for name in scores.estimates)
    return {name: name.removeprefix(start) for name in names if name.startswith(start)}


def _decoding(system: SystemConfig) -> str:
    prior = system.prior_weight and f"against the prior, λ {system.prior_weight:g}"
    search = system.search_method.title
    return f"{search}; {prior}" if prior else search


def _systems(run: Run, kind: str) -> str:
    setups, rows = run.setups(kind), []
    for key, row in run.rows[kind].items():
        how: list[object] = ["–"] * 3
        if key in setups:
            system, matrix = setups[key].config, setups[key].matrix
            ranked = ranker(matrix, system.reranker) if system.reranker else "none"
            how = [_decoding(system), ranked, system.beam]
        elif row.role == "outside":
            how[0] = listed(run.params["outside"][key], "splits")
        why = f": {'; '.join(row.open_because)}" if row.open_because else ""
        model = f"{row.model}, self-critical" if row.self_critical else row.model or "–"
        seeds = ", ".join(map(str, row.seeds)) or "–"
        rows.append([named(run, kind, key)[0], key, row.mark + why, model, *how, seeds])
    return table_or_line([*NAMED, "Model", "Search", "Re-ranker", "Beam", "Seeds"], rows, labels=6)


def _against(run: Run, kind: str, row: ReportRow) -> str | None:
    """The row to compare with: the baseline of the same variant, greedy or re-ranked if `row` is."""
    base = run.baseline(kind).key
    greedy = [key for key, (_, system) in run.systems(kind).items() if system.beam == 1]
    nearest = greedy[0] if row.key in greedy else f"{base}_{row.variant}"
    if (reranked := reranked_baseline(run, kind, row)) and reranked != row.key:
        return reranked
    if nearest in run.rows[kind] and nearest != row.key:
        return nearest
    return None if row.key == base else base


def gaps(run: Run, kind: str, against: Mapping[str, str], metrics: Sequence[str]) -> ReportTable:
    rows = []
    for key, other in against.items():
        cells: list[TableCell] = [*named(run, kind, key)[:2], other]
        for metric in metrics:
            gap = run.gain(kind, key, other, metric)
            costs = run.costs(kind, key, other) if metric == HEADLINE else []
            verdict = gap and judged(gap, "better", "worse", costs)
            cells += [gap, FOR_SCALE if run.rows[kind][key].is_yardstick else verdict]
        rows.append(cells)
    titles = [title for m in metrics for title in (label(m), f"Verdict on {label(m)}")]
    return ReportTable(
        f"{TITLES[kind]}: differences, with 95% intervals widened for the number of systems.",
        [*NAMED[:2], "Against", *titles],
        rows,
        labels=3,
        signed=titles,
    )


def scores_table(
    run: Run, kind: str, what: str, columns: Mapping[str, str], keys: Sequence[str] = ()
) -> ReportTable:
    """A table of rows by metrics. Recall comes with mean length, as long captions say more pairs."""
    lengths = [WORDS] if "R@1" in columns else []
    rows = [
        [*named(run, kind, key), *cells, *([length(run.rows[kind][key])] if lengths else [])]
        for key in keys or run.rows[kind]
        if any(cells := [run.estimate(kind, key, metric) for metric in columns])
    ]
    caption = f"{TITLES[kind]}: {what}." if what else f"{TITLES[kind]}."
    return ReportTable(caption, [*NAMED, *columns.values(), *lengths], rows, labels=len(NAMED))


def present(run: Run, kind: str, *metrics: str) -> dict[str, str]:
    scored = run.results[kind].values()
    return {m: label(m) for m in metrics if any(m in scores.estimates for scores in scored)}


def _breakdowns(run: Run, kind: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    scored, alarms = run.results[kind], run.alarms(kind, run.top)
    sizes = scored[run.baseline(kind).key].pairs
    for metric in dict.fromkeys([HEADLINE, run.recall, *alarms, f"false_alarms@{run.top}"]):
        columns = columns_under(scored, f"{metric}/pair/")
        if "false_alarms" not in metric:
            columns = {m: f"{pair} ({sizes[pair]['images']} images)" for m, pair in columns.items()}
        yield (
            f"{metric.replace('@', '_at_').lower()}_by_pair",
            f"{label(metric)} by {'pair' if kind == 'common' else 'concept'}",
            columns,
        )
    for part, title in (
        ("category", "category"),
        ("references", "the number of references that say it"),
    ):
        if columns := columns_under(scored, f"{run.recall}/{part}/"):
            yield (
                f"by_{part}",
                f"{run.recall} by {title}",
                columns | present(run, kind, *alarms, PRECISION),
            )


def _by_group(run: Run, kind: str, columns: Mapping[str, str]) -> ReportTable:
    """Each group's own scores, which show whether a gain comes from a single group."""
    tables = {
        split.name: scores_table(Run.over(run.plan, [split]), kind, "", columns)
        for split in run.groups(kind)
    }
    header = ["Group", *next(iter(tables.values())).header]
    rows = [[name, *row] for name, own in tables.items() for row in own.rows]
    return ReportTable(f"{TITLES[kind]}: each group.", header, rows, labels=1 + len(NAMED))


def _over_steps(run: Run, kind: str, columns: Mapping[str, str], out: Path) -> Iterator[str]:
    """Plot scores against training steps, for models that have rows at earlier checkpoints."""
    rows, setups, split = run.rows[kind], run.setups(kind), run.first(kind)
    assert split
    curves = {}
    for model in dict.fromkeys(row.model for row in rows.values() if row.step and not row.variant):
        assert model
        own = [row for row in rows.values() if row.network == (model, None, False)]
        steps = {row.key: row.step for row in own if row.step}
        search = replace(setups[next(iter(steps))].config, step=None, splits=None, seeds_on=None)
        training = split.models[model]["training"]
        for row in own:
            if replace(setups[row.key].config, splits=None, seeds_on=None) == search:
                steps[row.key] = training["best"]["epoch"] * training["steps_per_epoch"]
        curves[readable(model)] = dict(sorted(steps.items(), key=lambda each: each[1]))
    if curves:
        plot_steps(run, kind, curves, list(columns)[:3], out / f"plots/{kind}_steps.png")
        yield "### Scores during training"
        yield f"![Net recall against the steps of training](plots/{kind}_steps.png)"


def _words(contest: Contest) -> str:
    """The synonyms used by the references, the baseline and its best competitor."""
    scores = contest.run.results[contest.kind]
    systems = {row.key: scores[row.key] for row in (contest.baseline, *contest.ranked()[:1])}
    note = (
        "The synonyms used in the captions that say each pair or concept, with the number of captions "
        f"that use each. For a system, the counts cover its top {contest.run.top} captions at its first "
        "seed, and include false alarms."
    )
    body = words_table(scores[contest.baseline.key], systems).on_page()
    return section("### The words that counted", body, note)


def _split(run: Run, kind: str, out: Path) -> Iterator[str]:
    scored, rows = run.results[kind], run.rows[kind]
    groups = len(run.groups(kind))
    yield f"## {TITLES[kind]}"
    images = scored[run.baseline(kind).key].images
    yield (
        f"{images:,} images; the mean of {groups} groups." if groups > 1 else f"{images:,} images."
    )
    headline = present(run, kind, HEADLINE, "CIDEr")
    first = present(
        run, kind, *headline, PRECISION, UNATTESTED, "R@1", *run.alarms(kind, 1), "false_alarms@1"
    )
    if first:
        yield scores_table(run, kind, "first captions", first).publish(out, kind)
        yield coverage_note(run) if kind == "common" else ""
    for number, row in enumerate(sampled_rows(run, kind), 1):
        yield sample_note(run, kind, row)
        yield sample_table(run, kind, row, list(first)).publish(out, f"{kind}_sample_{number}")
    if first and groups > 1:
        yield "### Each group"
        yield _by_group(run, kind, first).publish(out, f"{kind}_by_group")
    if HEADLINE in headline:
        yield from _over_steps(run, kind, first, out)
    against = {key: other for key in scored if (other := _against(run, kind, rows[key]))}
    if against and headline:
        yield "### Against the baseline"
        yield gaps(run, kind, against, list(headline)).publish(out, f"{kind}_differences")
    top = [
        run.recall,
        *run.alarms(kind, run.top),
        f"false_alarms@{run.top}",
        f"net_recall@{run.top}",
    ]
    top = [*top, PRECISION] if run.top > 1 and present(run, kind, run.recall) else []
    tables = [("top", f"The top {run.top} captions", present(run, kind, *top))]
    if HEADLINE in headline:
        plot_recall(run, kind, out / f"plots/{kind}.png")
        yield f"![Net recall of each row](plots/{kind}.png)"
        if kind == "common" and "CIDEr" in headline:
            shown = {row.key: row for row in chosen(Contest(run, kind, HEADLINE))}
            shown |= {key: rows[key] for key in HEDGES if key in rows}
            plot_trade(run, list(shown.values()), out / "plots/trade.png")
            yield "![Recall against false alarms, and against CIDEr](plots/trade.png)"
    if "R@1" in first:
        tables += _breakdowns(run, kind)
    every = dict.fromkeys(name for scores in scored.values() for name in scores.headline)
    names = [name for name in every if name not in first and "@" not in name]
    for family, starts in FAMILIES.items():
        own = [name for start in starts for name in names if name.startswith(start)]
        names = [name for name in names if name not in own]
        tables.append((family.lower(), family, present(run, kind, *own)))
    for name, title, columns in tables:
        body = scores_table(run, kind, title, columns).publish(out, f"{kind}_{name}")
        yield section(f"### {title}", body, NOTES.get(name, ""))
    yield _words(Contest(run, kind, HEADLINE))
    yield "### The settings of each row"
    yield _systems(run, kind)
    yield protocol_notes(run, kind)


def scores_page(run: Run, out: Path) -> str:
    return page(
        f"# Every score: {run.params['profile']}",
        warning(run),
        f"{scale_note(run)} {method_note(run)} A system that gives only one caption per image has no "
        f"scores for the top {run.top}.",
        "A system is called *better* or *worse* only if the interval of its difference excludes zero, "
        f"and *about the same* if the interval lies within {100 * NEGLIGIBLE:g} points of zero. These "
        "intervals are widened for the number of systems, so that the luckiest of many equal systems is "
        "not called better. More recall with clearly worse pair precision or unattested pairs is a "
        "*trade-off*.",
        f"{SENSE} {OPEN}",
        publish_manuscript_table(Contest.of(run), out),
        *(block for kind in run.kinds for block in _split(run, kind, out)),
    )
