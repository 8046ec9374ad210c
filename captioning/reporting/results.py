"""`scores.md`: every row on every split, against its baseline and by every metric."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from captioning.evaluation.scores import Scores
from captioning.evaluation.sense import PRECISION, SENSE, UNATTESTED
from captioning.reporting.backends import ranker
from captioning.reporting.contest import Contest
from captioning.reporting.counted_words import words_table
from captioning.reporting.front import chosen
from captioning.reporting.markdown import listed, page, table
from captioning.reporting.plots import plot_recall, plot_steps, plot_trade
from captioning.reporting.rows import ReportRow, readable
from captioning.reporting.run import Run
from captioning.reporting.samples import protocol_notes, sample_blocks
from captioning.reporting.tables import Cell, Table, label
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

FOR_SCALE = "none: this row is for scale"
HEDGES = ("composer", "updown_diverse")  # whose gain is in the later captions
# The other metrics that share a table, by how their names begin.
FAMILIES = {
    "Overlap": ("Bleu", "METEOR", "ROUGE"),
    "SPICE": ("SPICE",),
    "GraphF": ("GraphF",),
    "Diversity": ("Div", "self"),
    "Other": ("",),
}


def columns_under(systems: Mapping[str, Scores], start: str) -> dict[str, str]:
    names = (name for scores in systems.values() for name in scores.estimates)
    return {name: name.removeprefix(start) for name in names if name.startswith(start)}


def _decoding(system: SystemConfig) -> str:
    plan = system.plan and (
        f"{system.plan.plans} plans, pair weight {system.plan.pair_weight:g}"
        + (", a plan first" if system.plan.lead else "")
    )
    prior = system.prior_weight and f"against the prior, λ {system.prior_weight:g}"
    edit = system.edit and (
        f"edits at {system.edit.threshold:g}" + "".join(f", no {p}" for p in system.edit.without)
    )
    diverse = system.diversity and f"diverse, at {system.diversity:g}"
    search = plan or edit or diverse or system.search_name.replace("beam", "plain")
    return f"{search}; {prior}" if prior else search


def _systems(run: Run, kind: str) -> str:
    setups, rows = run.setups(kind), []
    for key, row in run.rows[kind].items():
        how: list[object] = ["–"] * 3
        if key in setups:
            system, params = setups[key].config, setups[key].matrix.params
            ranked = ranker(params, system.rerank) if system.rerank else "none"
            how = [_decoding(system), ranked, system.beam]
        elif row.role == "outside":
            how[0] = listed(run.params["outside"][key], "splits")
        why = f": {'; '.join(row.open_because)}" if row.open_because else ""
        model = f"{row.model}, self-critical" if row.self_critical else row.model or "–"
        seeds = ", ".join(map(str, row.seeds)) or "–"
        rows.append([named(run, kind, key)[0], key, row.mark + why, model, *how, seeds])
    return table([*NAMED, "Model", "Search", "Re-ranker", "Beam", "Seeds"], rows, labels=6)


def _against(run: Run, kind: str, row: ReportRow) -> str | None:
    """The baseline in the row's own variant. Greedy rows have a greedy one: a beam gains points."""
    base = run.baseline(kind).key
    greedy = [key for key, (_, system) in run.systems(kind).items() if system.beam == 1]
    nearest = greedy[0] if row.key in greedy else f"{base}_{row.variant}"
    if nearest in run.rows[kind] and nearest != row.key:
        return nearest
    return None if row.key == base else base


def gaps(run: Run, kind: str, against: Mapping[str, str], metrics: Sequence[str]) -> Table:
    rows = []
    for key, other in against.items():
        cells: list[Cell] = [*named(run, kind, key)[:2], other]
        for metric in metrics:
            gap = run.gain(kind, key, other, metric)
            costs = run.costs(kind, key, other) if metric == HEADLINE else []
            verdict = gap and judged(gap, "better", "worse", costs)
            cells += [gap, FOR_SCALE if run.rows[kind][key].is_yardstick else verdict]
        rows.append(cells)
    titles = [title for m in metrics for title in (label(m), f"Verdict on {label(m)}")]
    return Table(
        f"{TITLES[kind]}: differences, with 95% intervals that hold for all systems at once.",
        [*NAMED[:2], "Against", *titles],
        rows,
        labels=3,
        signed=titles,
    )


def scores_table(
    run: Run, kind: str, what: str, columns: Mapping[str, str], keys: Sequence[str] = ()
) -> Table:
    """Length stands beside recall, since a longer caption has more room for a pair."""
    lengths = [WORDS] if "R@1" in columns else []
    rows = [
        [*named(run, kind, key), *cells, *([length(run.rows[kind][key])] if lengths else [])]
        for key in keys or run.rows[kind]
        if any(cells := [run.estimate(kind, key, metric) for metric in columns])
    ]
    caption = f"{TITLES[kind]}: {what}." if what else f"{TITLES[kind]}."
    return Table(caption, [*NAMED, *columns.values(), *lengths], rows, labels=len(NAMED))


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
        yield f"{metric.replace('@', '_at_').lower()}_by_pair", f"{label(metric)} of each", columns
    for part, title in (("category", "category"), ("references", "matching references")):
        if columns := columns_under(scored, f"{run.recall}/{part}/"):
            yield (
                f"by_{part}",
                f"{run.recall} by {title}",
                columns | present(run, kind, *alarms, PRECISION),
            )


def _by_group(run: Run, kind: str, columns: Mapping[str, str]) -> Table:
    """A gain may be one group's alone, such as the one that a system was tuned on."""
    tables = {
        split.name: scores_table(Run.over(run.plan, [split]), kind, "", columns)
        for split in run.splits
        if split.kind == kind
    }
    header = ["Group", *next(iter(tables.values())).header]
    rows = [[name, *row] for name, own in tables.items() for row in own.rows]
    return Table(f"{TITLES[kind]}: each group.", header, rows, labels=1 + len(NAMED))


def _over_steps(run: Run, kind: str, columns: Mapping[str, str], out: Path) -> Iterator[str]:
    """Of the models whose earlier weights have rows. The last point is the epoch that was kept."""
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
        yield "### As training goes on"
        yield f"![Net recall against the steps of training](plots/{kind}_steps.png)"


def _split(run: Run, kind: str, out: Path) -> Iterator[str]:
    scored, rows = run.results[kind], run.rows[kind]
    groups = sum(split.kind == kind for split in run.splits)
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
    yield from sample_blocks(run, kind, list(first), out)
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
    tables = [("top", f"Any of {run.top} captions", present(run, kind, *top))]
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
        if columns:
            yield f"### {title}"
            yield scores_table(run, kind, title, columns).publish(out, f"{kind}_{name}")
    for words in words_table(scored[run.baseline(kind).key], {}):
        yield "### The words that counted"
        yield words.markdown()
    yield "### What each row is"
    yield _systems(run, kind)
    yield protocol_notes(run, kind)


def scores_page(run: Run, out: Path) -> str:
    kinds = sorted(run.results, key=lambda kind: kind == "standard")
    return page(
        f"# Every score: {run.params['profile']}",
        warning(run),
        f"{scale_note(run)} {method_note(run)} A row is called better or worse only where the interval "
        f"of its difference excludes zero, and about the same where that lies within "
        f"{100 * NEGLIGIBLE:g} of zero. Those intervals are widened for the number of systems, so that "
        "the best of many equals is not called better. More recall with clearly worse pair precision or "
        f"unattested pairs is a trade. A row with one caption has no figure at {run.top}. {SENSE} {OPEN}",
        *(block for kind in kinds for block in _split(run, kind, out)),
    )
