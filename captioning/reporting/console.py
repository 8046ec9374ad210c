"""What `captioning score`, `compare` and `study tally` print."""

from collections.abc import Mapping
from typing import Any

from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import escape, page, points, table, verdict

BREAKDOWNS = {"category": "Category", "references": "Matching references"}


def _note(scores: Scores) -> str:
    return (
        f"{scores.images:,} images. Scores are times 100, with 95% bootstrap intervals over images."
    )


def show_scores(scores: Scores) -> str:
    found = scores.estimates
    blocks = [table(["Metric", "Score"], [[name, points(found[name])] for name in scores.headline])]
    recall = [name for name in scores.headline if "@" in name]
    if scores.pairs:
        rows = [
            [
                pair,
                counts["images"],
                counts["hits"],
                *(points(found.get(f"{m}/pair/{pair}")) for m in recall),
            ]
            for pair, counts in scores.pairs.items()
        ]
        blocks.append(table(["Pair", "Images", "Hits", *recall], rows))
    for kind, title in BREAKDOWNS.items():
        if names := [name for name in found if f"/{kind}/" in name]:
            rows = [[name.split("/", 2)[2], points(found[name])] for name in names]
            blocks.append(table([title, recall[0]], rows))
    return page(*blocks, _note(scores))


def show_comparison(a: Scores, b: Scores, difference: Scores) -> str:
    rows = [
        [
            name,
            points(a.estimates[name]),
            points(b.estimates[name]),
            points(gap, signed=True),
            {1: "B", -1: "A", 0: "cannot tell"}[verdict(name, gap)],
        ]
        for name, gap in difference.estimates.items()
    ]
    rule = "A system is better only where the paired interval excludes zero."
    return page(table(["Metric", "A", "B", "B - A", "Better"], rows), f"{_note(a)} {rule}")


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
