"""What `captioning score`, `compare` and `study tally` print."""

from collections.abc import Iterable, Mapping
from typing import Any

from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import escape, page, points, table, verdict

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


def _with_length(rows: list[list[str]], *systems: Scores) -> list[list[str]]:
    """Beside the headline, since a long caption says more pairs by chance."""
    if "mean_length" not in systems[0].details:
        return rows
    lengths = [scores.details["mean_length"] for scores in systems]
    row = ["mean length", *(f"{length:.1f} words" for length in lengths)]
    if len(lengths) == 2:
        row += [f"{lengths[1] - lengths[0]:+.1f} words", ""]
    place = sum(own[0] in HEADLINE for own in rows)
    return [*rows[:place], row, *rows[place:]]


def leading(names: Iterable[str]) -> list[str]:
    """The headline first, and the rest in their order."""
    given = list(names)
    return list(dict.fromkeys([*(name for name in HEADLINE if name in given), *given]))


def _by_pair(scores: Scores, k: int, with_hits: bool) -> str:
    nouns = scores.details.get("noun_images", {})
    kinds = ("R", "false_alarms", "noun_false_alarms", "net_recall")
    metrics = [f"{kind}@{k}" for kind in kinds]
    rows = [
        [
            pair,
            counts["images"],
            *([counts["hits"]] if with_hits else []),
            *(points(scores.estimates.get(f"{metric}/pair/{pair}")) for metric in metrics),
            nouns.get(pair, "–"),
        ]
        for pair, counts in scores.pairs.items()
    ]
    return table(["Pair", "Images", *["Hits"] * with_hits, *metrics, "Noun images"], rows)


def show_scores(scores: Scores) -> str:
    found = scores.estimates
    rows = [[name, points(found[name])] for name in leading(scores.headline)]
    blocks = [table(["Metric", "Score"], _with_length(rows, scores))]
    depths = sorted({int(name.partition("@")[2]) for name in scores.headline if "@" in name})
    blocks += [_by_pair(scores, k, k == depths[-1]) for k in depths]
    recall = [f"R@{k}" for k in depths]
    for kind, title in BREAKDOWNS.items():
        if parts := dict.fromkeys(name.split("/", 2)[2] for name in found if f"/{kind}/" in name):
            rows = [[p, *(points(found.get(f"{m}/{kind}/{p}")) for m in recall)] for p in parts]
            blocks.append(table([title, *recall], rows))
    return page(*blocks, _note(scores))


def show_comparison(a: Scores, b: Scores, difference: Scores) -> str:
    names = leading(sorted(difference.estimates, key=lambda name: "/" in name))
    rows = [
        [
            name,
            points(a.estimates[name]),
            points(b.estimates[name]),
            points(gap, signed=True),
            {1: "B", -1: "A", 0: "cannot tell"}[verdict(name, gap)],
        ]
        for name, gap in ((name, difference.estimates[name]) for name in names)
    ]
    rule = "A system is better only where the paired interval excludes zero."
    header = ["Metric", "A", "B", "B - A", "Better"]
    return page(table(header, _with_length(rows, a, b)), f"{_note(a)} {rule}")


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
