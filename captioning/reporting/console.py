"""What `captioning score`, `compare` and `study tally` print."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from captioning.base.protocol import CUT, PROTOCOL, describe
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import HELD_OUT_CIDER
from captioning.evaluation.sense import PRECISION, SENSE, UNATTESTED
from captioning.reporting.counted_words import words_table
from captioning.reporting.markdown import escape, page, table
from captioning.reporting.tables import Cell, Table, label
from captioning.reporting.verdicts import judged

type Style = Literal["markdown", "latex", "csv"]

HEADLINE = (
    *("net_recall@1", "CIDEr", HELD_OUT_CIDER, PRECISION, UNATTESTED),
    *("R@1", "noun_false_alarms@1", "modifier_false_alarms@1", "false_alarms@1"),
)
BREAKDOWNS = {"category": "Category", "references": "Matching references"}
PEOPLE = "People"


def _images_note(scores: Scores) -> str:
    details = scores.details
    captioned, known = (
        details.get("captioned_images", scores.images),
        details.get("reference_images"),
    )
    note = (
        f"{captioned:,} of the references' {known:,} images were scored."
        if known
        else f"{captioned:,} images."
    )
    if captioned > scores.images:
        note += (
            f" {scores.images:,} are the split's test images; the others count only towards false "
            "alarms, pair precision and unattested pairs."
        )
    if group := details.get("group"):
        note += f" They have {group['scored']:,} of the {group['images']:,} that show a pair of the group."
    return note


def _note(scores: Scores) -> str:
    notes = [_images_note(scores), "Scores are times 100, with 95% intervals over images."]
    if "net_recall@1" in scores.estimates:
        notes.append(
            "Net recall is recall less the larger of two false alarms: on images with only the noun, "
            "and with only the modifier."
        )
    if PRECISION in scores.estimates:
        notes.append(SENSE)
    if HELD_OUT_CIDER in scores.estimates:
        notes.append(
            f"CIDEr is on all those images; `{HELD_OUT_CIDER}` on those that show a pair, as in a report."
        )
    if "people" in scores.details:
        notes.append(f"{PEOPLE} are each reference against its image's others.")
    if scores.details.get("matching") == "benchmark":
        notes.append("Pairs are matched by the benchmark's rule.")
    if caveat := scores.details.get("encoder", {}).get("note"):
        notes.append(escape(caveat))
    return " ".join(notes)


def _protocol(scores: Scores, whose: str) -> str:
    notes = []
    if protocol := scores.details.get(PROTOCOL):
        notes.append(f"{whose} captions were made with {escape(describe(protocol))}.")
    if cut := scores.details.get(CUT):
        notes.append(f"{whose} captions include {cut:,} that were cut off at the token limit.")
    return " ".join(notes)


def _shows(name: str, *systems: Scores) -> bool:
    """A system with one caption has no top K."""
    depth = re.match(r"\w+@(\d+)", name)
    single = any(scores.details.get("captions_per_image") == 1 for scores in systems)
    return not (single and depth and depth[1] != "1")


def _with_people(found: Table, names: Sequence[str], scores: Scores, style: Style) -> Table:
    """As a last column. `names` are those of the rows, but for the mean length."""
    if not (people := scores.details.get("people")):
        return found
    by_label = {_named(name, style): people.get(name) for name in names}

    def cell(value: float | None) -> Cell:
        if value is None:
            return None
        return round(100 * value, 3) if style == "csv" else f"{100 * value:.1f}"

    rows = [[*row, cell(by_label.get(str(row[0])))] for row in found.rows]
    return replace(found, header=[*found.header, PEOPLE], rows=rows)


def _with_length(rows: list[list[Cell]], style: Style, *systems: Scores) -> list[list[Cell]]:
    """Beside the headline, since a long caption says more pairs by chance."""
    if "mean_length" not in systems[0].details:
        return rows
    lengths = [scores.details["mean_length"] for scores in systems]
    if len(systems) == 2:
        lengths.append(lengths[1] - lengths[0])
    row: list[Cell] = ["mean length"]
    for length, sign in zip(lengths, ("", "", "+"), strict=False):
        row.append(round(length, 3) if style == "csv" else f"{length:{sign}.1f} words")
    if len(systems) == 2:
        row.append("")  # a length has no verdict
    place = sum(own[0] in HEADLINE for own in rows)
    return [*rows[:place], row, *rows[place:]]


def leading(names: Iterable[str]) -> list[str]:
    """The headline first, and the rest in their order."""
    given = list(names)
    return list(dict.fromkeys([*(name for name in HEADLINE if name in given), *given]))


def _named(name: str, style: Style) -> str:
    return label(name) if style == "latex" else name


def _by_pair(scores: Scores, k: int, with_hits: bool, style: Style) -> Table:
    nouns, modifiers = (scores.details.get(f"{kind}_images", {}) for kind in ("noun", "modifier"))
    kinds = ("R", "false_alarms", "noun_false_alarms", "modifier_false_alarms", "net_recall")
    metrics = [f"{kind}@{k}" for kind in kinds]
    rows = [
        [
            pair,
            counts["images"],
            *([counts["hits"]] if with_hits else []),
            *(scores.estimates.get(f"{metric}/pair/{pair}") for metric in metrics),
            nouns.get(pair),
            modifiers.get(pair),
        ]
        for pair, counts in scores.pairs.items()
    ]
    titles = [_named(metric, style) for metric in metrics]
    header = [
        "Pair",
        "Images",
        *(["Hits"] if with_hits else []),
        *titles,
        "Noun images",
        "Modifier images",
    ]
    return Table("Each pair.", header, rows, brief=titles if style == "latex" else ())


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
    names = [name for name in names if _shows(name, scores)]
    rows: list[list[Cell]] = [[_named(name, style), found[name]] for name in names]
    caption = f"{scores.images:,} images, with 95% intervals."
    first = Table(caption, ["Metric", "Score"], _with_length(rows, style, scores))
    tables = [_with_people(first, names, scores, style)]
    depths = sorted({int(n.partition("@")[2]) for n in scores.headline if "@" in n and n in names})
    tables += [_by_pair(scores, k, k == depths[-1], style) for k in depths]
    recall = [f"R@{k}" for k in depths]
    for kind, title in BREAKDOWNS.items():
        if parts := dict.fromkeys(name.split("/", 2)[2] for name in found if f"/{kind}/" in name):
            rows = [[p, *(found.get(f"{m}/{kind}/{p}") for m in recall)] for p in parts]
            tables.append(Table(f"By {title.lower()}.", [title, *recall], rows))
    tables += words_table(scores, {"the captions": scores})
    return _shown(tables, f"{_note(scores)} {_protocol(scores, 'The')}".strip(), style)


def better(name: str, difference: Scores, gain: str = "B", loss: str = "A") -> str:
    """The verdict on one score of B less A."""
    is_recall = name.startswith(("net_recall@", "R@")) and "/" not in name
    costs = [difference.estimates.get(cost) for cost in (PRECISION, UNATTESTED) if is_recall]
    return judged(difference.estimates[name], gain, loss, costs)


def show_comparison(a: Scores, b: Scores, difference: Scores, style: Style = "markdown") -> str:
    """LaTeX gets no breakdowns, whose rows would run off the page."""
    names = leading(difference.headline) if style == "latex" else _every_name(difference)
    names = [name for name in names if _shows(name, a, b)]
    rows: list[list[Cell]] = [
        [
            _named(n, style),
            a.estimates[n],
            b.estimates[n],
            difference.estimates[n],
            better(n, difference),
        ]
        for n in names
    ]
    found = Table(
        f"{a.images:,} images, with 95% intervals, paired by image.",
        ["Metric", "A", "B", "B - A", "Better"],
        _with_length(rows, style, a, b),
        signed=["B - A"],
        brief=["A", "B"] if style == "latex" else (),
    )
    notes = [
        _note(a),
        "A file is better only where the paired interval excludes zero; in a breakdown, the intervals "
        "hold for all its rows at once. Gains and trades are B's. They are of these two files, and "
        "not of the methods: another training may differ.",
        _protocol(a, "A's"),
        _protocol(b, "B's"),
    ]
    tables = [_with_people(found, names, a, style)]
    tables += words_table(a, {"A": a, "B": b})
    return _shown(tables, " ".join(filter(None, notes)), style)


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
        f"answers, with a 95% interval over images. Votes: {found['votes']:,}. Raters: "
        f"{found['raters']:,}. Images without a vote: {found['unrated']:,}.",
    )
