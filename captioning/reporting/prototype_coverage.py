"""How often RAC's prototypes hold a held-out pair's words. Every page with RAC's recall says so."""

from collections.abc import Iterable

from captioning.reporting.markdown import in_points
from captioning.reporting.published import published
from captioning.reporting.run import Run

PARTS = {"noun": "With the noun", "other": "With the modifier", "all": "With both"}


def _percentages(shares: Iterable[float]) -> str:
    return "{}%, {}% and {}%".format(*map(in_points, shares))


def coverage_note(run: Run, keys: Iterable[str] | None = None) -> str:
    """The paper's table 6, as means over the pairs, for those of the rows that read prototypes."""
    rows: dict[str, list[str]] = {}
    for key in run.results.get("common", {}) if keys is None else keys:
        shares = [e.value for part in PARTS if (e := run.estimate("common", key, f"hits/{part}"))]
        if len(shares) == len(PARTS):
            rows.setdefault(_percentages(shares), []).append(f"`{key}`")
    if not rows:
        return ""
    ours = "; ".join(f"{shares} with {', '.join(names)}" for shares, names in rows.items())
    paper = published("rac_hits")["black_cat"]
    theirs = _percentages(count / paper["images"] for count in paper["embed"])
    return (
        "**Prototypes.** RAC's editor can copy only the words that its prototypes hold. On the images "
        f"of a held-out pair, they hold the noun, the modifier and both for {ours}. For black cat on "
        f"COCO, the paper's table 6 has {theirs}."
    )
