"""Format the output of `captioning score`, `compare` and `study tally`."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from captioning.base.protocol import CUT, PROTOCOL, REFUSED, describe
from captioning.evaluation.causes import WHY
from captioning.evaluation.coverage import NO_NET_RECALL
from captioning.evaluation.lengths import ANY_LENGTH, LENGTH_BOUND, length_mismatch
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import HELD_OUT_CIDER, ONLY_PAIR_IMAGES
from captioning.evaluation.sense import PRECISION, SENSE, UNATTESTED
from captioning.reporting.cause_list import cause_list
from captioning.reporting.counted_words import words_table
from captioning.reporting.markdown import escape, in_points, page, table
from captioning.reporting.tables import ReportTable, TableCell, label
from captioning.reporting.verdicts import judged

log = logging.getLogger(__name__)

type Style = Literal["markdown", "latex", "csv"]

HEADLINE = (
    *("net_recall@1", "CIDEr", HELD_OUT_CIDER, PRECISION, UNATTESTED),
    *("R@1", "noun_false_alarms@1", "modifier_false_alarms@1", "false_alarms@1"),
)
BREAKDOWNS = {"category": "Category", "references": "Matching references"}
PEOPLE = "People"
LENGTH = "mean length"
MINOR = re.compile(r"Bleu_[123]|Div-1|self-BLEU")  # shown with --full, as the breakdowns are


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
        note += f" They include {group['scored']:,} of the {group['images']:,} that show the group's pairs."
    return note


def _note(scores: Scores, names: Collection[str]) -> str:
    notes = [_images_note(scores), "Scores are times 100, with 95% intervals over images."]
    if "net_recall@1" in scores.estimates:
        notes.append(
            "Net recall is recall minus the larger of two false-alarm rates: on images that have the "
            "pair's noun but not the pair, and on those that have its modifier but not the pair."
        )
        if any(name.endswith(" relation") for name in scores.estimates):  # a category's name
            notes.append("For a relation, these have both nouns, or the predicate and either noun.")
    if PRECISION in scores.estimates:
        notes.append(SENSE)
    if scores.details.get(ONLY_PAIR_IMAGES) and "false_alarms@1" in scores.estimates:
        notes.append("False alarms are counted on the images that show another pair.")
    if HELD_OUT_CIDER in names:
        notes.append(
            f"CIDEr covers all scored images, and `{HELD_OUT_CIDER}` only those that show a pair."
        )
    if "people" in scores.details:
        notes.append(
            f"The {PEOPLE} column scores each reference against its image's other references."
        )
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
    if refused := scores.details.get(REFUSED):
        notes.append(
            f"{whose} model refused {refused:,} of the pictures, whose captions count as empty."
        )
    return " ".join(notes)


def _shows(name: str, *systems: Scores) -> bool:
    """Whether to show this metric. Top-K metrics are hidden if a system has only one caption."""
    depth = re.match(r"\w+@(\d+)", name)
    single = any(scores.details.get("captions_per_image") == 1 for scores in systems)
    return not (single and depth and depth[1] != "1")


def _with_people(
    found: ReportTable, names: Sequence[str], scores: Scores, style: Style
) -> ReportTable:
    """Add the references' own scores as a last column. `names` are the table's metrics."""
    if not (people := scores.details.get("people")):
        return found
    in_csv, length = style == "csv", scores.details["reference_length"]
    cells: dict[str, TableCell] = {LENGTH: round(length, 3) if in_csv else f"{length:.1f}"}
    for name in people.keys() & names:
        value = people[name]
        cells[_named(name, style)] = round(100 * value, 3) if in_csv else in_points(value)
    rows = [[*row, cells.get(str(row[0]))] for row in found.rows]
    return replace(found, header=[*found.header, PEOPLE], rows=rows)


def _with_length(
    rows: list[list[TableCell]], style: Style, *systems: Scores
) -> list[list[TableCell]]:
    """Insert mean length after the headline metrics, as long captions say more pairs by chance."""
    if "mean_length" not in systems[0].details:
        return rows
    lengths = [scores.details["mean_length"] for scores in systems]
    if len(systems) == 2:
        lengths.append(lengths[1] - lengths[0])
    row: list[TableCell] = [LENGTH]
    for length, sign in zip(lengths, ("", "", "+"), strict=False):
        row.append(round(length, 3) if style == "csv" else f"{length:{sign}.1f} words")
    if len(systems) == 2:
        row.append("")  # a length has no verdict
    place = sum(own[0] in HEADLINE for own in rows) or len(rows)
    return [*rows[:place], row, *rows[place:]]


def _depth(*systems: Scores) -> int:
    """The K of R@K."""
    shown = [
        name for name in systems[0].headline if name.startswith("R@") and _shows(name, *systems)
    ]
    return max((int(name[2:]) for name in shown), default=1)


def leading(names: Iterable[str], *systems: Scores) -> list[str]:
    """Order the metrics, starting with those that are valid for these images and caption lengths."""
    given, first = [name for name in names if _shows(name, *systems)], list(HEADLINE)
    if systems[0].details.get(ONLY_PAIR_IMAGES):
        k = _depth(*systems)
        first = [
            f"R@{k}",
            f"false_alarms@{k}",
            PRECISION,
            UNATTESTED,
            "R@1",
            "false_alarms@1",
            "CIDEr",
        ]
    found = list(dict.fromkeys([*(name for name in first if name in given), *given]))
    if any(map(length_mismatch, systems)):
        found.sort(
            key=lambda n: ("/" in n, not ANY_LENGTH.fullmatch(n), bool(LENGTH_BOUND.fullmatch(n)))
        )
    return found


def _main(names: Iterable[str], scores: Scores) -> list[str]:
    """The rows of the short output."""
    spare = {HELD_OUT_CIDER} if scores.details.get(ONLY_PAIR_IMAGES) else set()
    if "net_recall@1" in scores.estimates:  # plain false alarms then add nothing
        spare |= {name for name in scores.headline if name.startswith("false_alarms@")}
    return [n for n in names if "/" not in n and n not in spare and not MINOR.fullmatch(n)]


def length_notes(systems: Mapping[str, Scores]) -> list[str]:
    """Warn if caption length distorts CIDEr. The keys of `systems` are possessives, as in "A's"."""
    notes = [note for whose, own in systems.items() if (note := length_mismatch(own, whose))]
    if notes:
        notes.append("Length lowers BLEU and ROUGE-L too, so all three are listed last.")
        if not any(ANY_LENGTH.fullmatch(name) for own in systems.values() for name in own.headline):
            notes.append(
                "For measures that hold at any length, give --pairs (net recall and pair precision) "
                "or --images (CLIPScore)."
            )
    return notes


def _named(name: str, style: Style) -> str:
    return label(name) if style == "latex" else name


def _by_pair(
    scores: Scores, k: int, with_hits: bool, style: Style, full: bool = True
) -> ReportTable:
    """Recall and false alarms by pair. Without net recall, a mean row is added, as in the papers."""
    kinds = ["R", "false_alarms", "noun_false_alarms", "modifier_false_alarms", "net_recall"]
    if published := scores.details.get(ONLY_PAIR_IMAGES):
        kinds = kinds[:2]
    elif not full and f"net_recall@{k}" in scores.estimates:
        kinds.remove("false_alarms")
    metrics = [f"{kind}@{k}" for kind in kinds if f"{kind}@{k}" in scores.estimates]
    counted = ["images", "hits"] if with_hits else ["images"]
    controls = [key for key in ("noun_images", "modifier_images") if key in scores.details and full]
    rows = [
        [
            pair,
            *(counts[key] for key in counted),
            *(scores.estimates.get(f"{metric}/pair/{pair}") for metric in metrics),
            *(scores.details[key].get(pair) for key in controls),
        ]
        for pair, counts in scores.pairs.items()
    ]
    if published:
        rows.append(["Mean", *("" for _ in counted), *map(scores.estimates.get, metrics)])
    titles = [_named(metric, style) for metric in metrics]
    before, after = (
        [k.replace("_", " ").capitalize() for k in keys] for keys in (counted, controls)
    )
    header = ["Pair", *before, *titles, *after]
    return ReportTable("Each pair.", header, rows, brief=titles if style == "latex" else ())


def _shown(
    tables: list[ReportTable], systems: Mapping[str, Scores], note: str, style: Style, why: str = ""
) -> str:
    tables = [tables[0], *(each for each in tables[1:] if each.rows)]
    lengths = " ".join(length_notes(systems))
    missing = (
        NO_NET_RECALL if any(s.details.get(ONLY_PAIR_IMAGES) for s in systems.values()) else ""
    )
    if style == "csv":
        for caveat in filter(None, (lengths, missing)):
            log.warning("%s", caveat)
        return tables[0].csv()
    if style == "latex":
        notes = (f"% {text}" for text in (lengths, missing, note) if text)
        return page(*(each.latex().rstrip() for each in tables), *notes)
    return page(lengths, *(each.markdown() for each in tables), why, missing, note)


def _every_name(scores: Scores) -> list[str]:
    return sorted(scores.estimates, key=lambda name: "/" in name)


def _breakdowns(scores: Scores, depths: Sequence[int]) -> list[ReportTable]:
    found, recall, tables = scores.estimates, [f"R@{k}" for k in depths], []
    for kind, title in BREAKDOWNS.items():
        if parts := dict.fromkeys(name.split("/", 2)[2] for name in found if f"/{kind}/" in name):
            rows = [[p, *(found.get(f"{m}/{kind}/{p}") for m in recall)] for p in parts]
            tables.append(ReportTable(f"By {title.lower()}.", [title, *recall], rows))
    return tables


def show_scores(scores: Scores, style: Style = "markdown", full: bool = False) -> str:
    """Format one system's scores. Markdown is short unless `full`; CSV has breakdowns as rows."""
    full, k = full or style != "markdown", _depth(scores)
    names = leading(_every_name(scores) if style == "csv" else scores.headline, scores)
    names = names if full else _main(names, scores)
    published = (
        scores.details.get(ONLY_PAIR_IMAGES) and style != "csv" and not length_mismatch(scores)
    )
    if published:  # the table of pairs comes first, and has these
        names = [name for name in names if name not in (f"R@{k}", f"false_alarms@{k}") or k == 1]
    rows: list[list[TableCell]] = [[_named(name, style), scores.estimates[name]] for name in names]
    caption = f"{scores.images:,} images, with 95% intervals."
    first = ReportTable(caption, ["Metric", "Score"], _with_length(rows, style, scores))
    tables = [_with_people(first, names, scores, style)]
    if "R@1" in scores.estimates:
        tables.insert(0 if published else 1, _by_pair(scores, k, True, style, full))
        if full:
            tables += [_by_pair(scores, 1, False, style)] if k > 1 else []
            tables += _breakdowns(scores, sorted({1, k}))
    tables.append(words_table(scores, {"the captions": scores}))
    notes = [_note(scores, names), _protocol(scores, "The"), _more(scores, names, full)]
    why = cause_list((pair, own["verdict"]) for pair, own in scores.details.get(WHY, {}).items())
    return _shown(tables, {"the": scores}, " ".join(filter(None, notes)), style, why)


def _more(scores: Scores, shown: Collection[str], full: bool) -> str:
    hidden = not full and any(_shows(n, scores) and n not in shown for n in scores.estimates)
    return "--full shows every score." if hidden else ""


def better(
    name: str, a: Scores, b: Scores, difference: Scores, gain: str = "B", loss: str = "A"
) -> str:
    """The verdict on B minus A for the metric `name`."""
    if LENGTH_BOUND.fullmatch(name) and (length_mismatch(a) or length_mismatch(b)):
        return "no verdict: length sets this score"
    is_recall = name.startswith(("net_recall@", "R@")) and "/" not in name
    costs = [difference.estimates.get(cost) for cost in (PRECISION, UNATTESTED) if is_recall]
    return judged(difference.estimates[name], gain, loss, costs)


def show_comparison(
    a: Scores, b: Scores, difference: Scores, style: Style = "markdown", full: bool = False
) -> str:
    """Format a comparison. Short Markdown breaks down only recall by pair, and LaTeX nothing."""
    names = leading(difference.headline if style == "latex" else _every_name(difference), a, b)
    if not (full := full or style != "markdown"):
        recall = "net_recall@1" if "net_recall@1" in names else f"R@{_depth(a, b)}"
        names = [*_main(names, a), *(name for name in names if name.startswith(f"{recall}/pair/"))]
    rows: list[list[TableCell]] = [
        [
            _named(n, style),
            a.estimates[n],
            b.estimates[n],
            difference.estimates[n],
            better(n, a, b, difference),
        ]
        for n in names
    ]
    if style == "latex":  # a verdict's reason would run off the page
        rows = [[*row[:-1], str(row[-1]).partition(":")[0]] for row in rows]
    found = ReportTable(
        f"{a.images:,} images, with 95% intervals, paired by image.",
        ["Metric", "A", "B", "B - A", "Better"],
        _with_length(rows, style, a, b),
        signed=["B - A"],
        brief=["A", "B"] if style == "latex" else (),
    )
    notes = [
        _note(a, names),
        "A file is called better only if the paired interval excludes zero. In a breakdown, intervals "
        "are widened for the number of rows. A gain or trade-off describes B relative to A. Verdicts "
        "apply to these two files: another training run may give different results.",
        _protocol(a, "A's"),
        _protocol(b, "B's"),
        _more(difference, names, full),
    ]
    tables = [_with_people(found, names, a, style)]
    tables.append(words_table(a, {"A": a, "B": b}))
    return _shown(tables, {"A's": a, "B's": b}, " ".join(filter(None, notes)), style)


def show_tally(found: Mapping[str, Any]) -> str:
    rows = [
        [
            name,
            shares["images"],
            *(in_points(shares[option]) for option in ("a", "b", "equally_good", "equally_bad")),
            "{} ({} to {})".format(
                *(in_points(x, signed=True) for x in (shares["b_minus_a"], *shares["interval"]))
            ),
        ]
        for name, shares in found["subsets"].items()
    ]
    return page(
        table(["Subset", "Images", "A", "B", "Equally good", "Equally bad", "B - A"], rows),
        f"A is {escape(found['a'])}, and B is {escape(found['b'])}. Each figure is the percentage of "
        f"images on which that answer won the vote, with a 95% interval over images. "
        f"Votes: {found['votes']:,}. Raters: {found['raters']:,}. "
        f"Images without a vote: {found['unrated']:,}.",
    )
