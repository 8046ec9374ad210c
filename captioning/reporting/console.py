"""What `captioning score`, `compare` and `study tally` print."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import escape, judged, page, table
from captioning.reporting.tables import Cell, Table, label

type Style = Literal["markdown", "latex", "csv"]

HEADLINE = ("net_recall@1", "CIDEr", "R@1", "noun_false_alarms@1", "false_alarms@1")
BREAKDOWNS = {"category": "Category", "references": "Matching references"}


def _note(scores: Scores) -> str:
    note = "Scores are times 100, with 95% bootstrap intervals over images."
    if "net_recall@1" in scores.estimates:
        note += " Net recall is recall less false alarms on images with the noun but not the pair."
    if scores.details.get("matching") == "prose":
        note += " Captions are matched as prose, so recall is not the benchmark's."
    if caveat := scores.details.get("encoder", {}).get("note"):
        note += f" {escape(caveat)}"
    return f"{scores.images:,} images. {note}"


def _with_length(rows: list[list[Cell]], style: Style, *systems: Scores) -> list[list[Cell]]:
    """Beside the headline, since a long caption says more pairs by chance."""
    if "mean_length" not in systems[0].details:
        return rows
    lengths = [scores.details["mean_length"] for scores in systems]
    lengths += [lengths[-1] - lengths[0]] * (len(lengths) == 2)
    row: list[Cell] = ["mean length"]
    for length, sign in zip(lengths, ("", "", "+"), strict=False):
        row.append(round(length, 3) if style == "csv" else f"{length:{sign}.1f} words")
    place = sum(own[0] in HEADLINE for own in rows)
    return [*rows[:place], row + [""] * (len(systems) == 2), *rows[place:]]


def leading(names: Iterable[str]) -> list[str]:
    """The headline first, and the rest in their order."""
    given = list(names)
    return list(dict.fromkeys([*(name for name in HEADLINE if name in given), *given]))


def _named(name: str, style: Style) -> str:
    return label(name) if style == "latex" else name


def _by_pair(scores: Scores, k: int, with_hits: bool, style: Style) -> Table:
    nouns = scores.details.get("noun_images", {})
    kinds = ("R", "false_alarms", "noun_false_alarms", "net_recall")
    metrics = [f"{kind}@{k}" for kind in kinds]
    rows = [
        [
            pair,
            counts["images"],
            *([counts["hits"]] if with_hits else []),
            *(scores.estimates.get(f"{metric}/pair/{pair}") for metric in metrics),
            nouns.get(pair),
        ]
        for pair, counts in scores.pairs.items()
    ]
    titles = [_named(metric, style) for metric in metrics]
    header = ["Pair", "Images", *["Hits"] * with_hits, *titles, "Noun images"]
    return Table("Each pair.", header, rows, brief=titles * (style == "latex"))


def _shown(tables: list[Table], note: str, style: Style) -> str:
    if style == "csv":
        return tables[0].csv()
    if style == "latex":
        return page(*(each.latex().rstrip() for each in tables), f"% {note}")
    return page(*(each.markdown() for each in tables), note)


def _every_name(scores: Scores) -> list[str]:
    return leading(sorted(scores.estimates, key=lambda name: "/" in name))


def show_scores(scores: Scores, style: Style = "markdown") -> str:
    """A CSV file is one table, so there the breakdowns are further rows."""
    found = scores.estimates
    names = _every_name(scores) if style == "csv" else leading(scores.headline)
    rows: list[list[Cell]] = [[_named(name, style), found[name]] for name in names]
    caption = f"{scores.images:,} images, with 95% intervals."
    tables = [Table(caption, ["Metric", "Score"], _with_length(rows, style, scores))]
    depths = sorted({int(name.partition("@")[2]) for name in scores.headline if "@" in name})
    tables += [_by_pair(scores, k, k == depths[-1], style) for k in depths]
    recall = [f"R@{k}" for k in depths]
    for kind, title in BREAKDOWNS.items():
        if parts := dict.fromkeys(name.split("/", 2)[2] for name in found if f"/{kind}/" in name):
            rows = [[p, *(found.get(f"{m}/{kind}/{p}") for m in recall)] for p in parts]
            tables.append(Table(f"By {title.lower()}.", [title, *recall], rows))
    return _shown(tables, _note(scores), style)


def show_comparison(a: Scores, b: Scores, difference: Scores, style: Style = "markdown") -> str:
    """LaTeX gets no breakdowns, whose rows would run off the page."""
    names = leading(difference.headline) if style == "latex" else _every_name(difference)
    rows: list[list[Cell]] = [
        [_named(n, style), a.estimates[n], b.estimates[n], gap, judged(n, gap, "B", "A")]
        for n, gap in ((name, difference.estimates[name]) for name in names)
    ]
    found = Table(
        f"{a.images:,} images, with 95% intervals, paired by image.",
        ["Metric", "A", "B", "B - A", "Better"],
        _with_length(rows, style, a, b),
        signed=["B - A"],
        brief=["A", "B"] * (style == "latex"),
    )
    rule = "A system is better only where the paired interval excludes zero."
    return _shown([found], f"{_note(a)} {rule}", style)


def show_tally(found: Mapping[str, Any]) -> str:
    rows = [
        [
            name,
            shares["images"],
            *(
                f"{100 * shares[option]:.1f}"
                for option in ("a", "b", "equally_good", "equally_bad")
            ),
            "{:+.1f} ({:+.1f} to {:+.1f})".format(
                *(100 * x for x in (shares["b_minus_a"], *shares["interval"]))
            ),
        ]
        for name, shares in found["subsets"].items()
    ]
    return page(
        table(["Subset", "Images", "A", "B", "Equally good", "Equally bad", "B - A"], rows),
        f"A is {escape(found['a'])}, and B is {escape(found['b'])}. Percentages of the images' winning "
        f"answers, with a 95% bootstrap interval over images. Votes: {found['votes']:,}. Raters: "
        f"{found['raters']:,}. Images without a vote: {found['unrated']:,}.",
    )
