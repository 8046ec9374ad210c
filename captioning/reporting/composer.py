"""`composer.md`: what the composer's threshold trades, and what each of its parts adds."""

from collections.abc import Iterator
from pathlib import Path

from captioning.reporting.markdown import page
from captioning.reporting.plots import plot_thresholds
from captioning.reporting.results import gaps, present, scores_table
from captioning.reporting.rows import THRESHOLDS
from captioning.reporting.run import Run
from captioning.reporting.wording import HEADLINE, OPEN, TITLES, method_note, scale_note, warning

WHOLE = "composer_first"
AROUND = ("updown", "updown_seen", "people")
ALIKE = "The table is at the seeds that all its rows have, so that they decode the same networks."


def _thresholds(run: Run, kind: str) -> dict[str, float]:
    """Of the whole composer and of its copies that differ only in that, lowest first."""
    found = {
        key: system.edit.threshold
        for key, (_, system) in run.systems(kind).items()
        if (key == WHOLE or key.startswith(THRESHOLDS)) and system.edit
    }
    return dict(sorted(found.items(), key=lambda each: each[1]))


def _split(run: Run, kind: str, out: Path) -> Iterator[str]:
    rows, thresholds = run.rows[kind], _thresholds(run, kind)
    headline = present(run, kind, HEADLINE, "CIDEr")
    columns = present(run, kind, *headline, "R@1", run.alarms(kind, 1))
    own = [
        k for k, r in rows.items() if (r.system or "").startswith("composer") and not r.is_ablation
    ]
    if not own or not headline:
        return
    bases = [f"updown_{rows[key].variant}" for key in own]
    keys = [key for key in dict.fromkeys([AROUND[0], *bases, *own, *AROUND]) if key in rows]
    yield f"## {TITLES[kind]}"
    yield scores_table(run, kind, "the composer", columns, keys).publish(out, f"{kind}_composer")
    if len(thresholds) > 1 and len(headline) == 2:
        name = "composer" if kind == "common" else f"composer_{kind}"
        around = [key for key in AROUND if key in rows]
        plot_thresholds(run, kind, thresholds, WHOLE, around, out / f"plots/{name}.png")
        yield "### As its threshold moves"
        yield f"![Net recall against CIDEr at each threshold](plots/{name}.png)"
        yield (
            f"{ALIKE} So is the plot's line. These rows show the trade; choose a threshold on "
            "validation images (`decode.part: val`)."
        )
        alike = run.alike(kind, list(thresholds))
        swept = scores_table(alike, kind, "the composer's threshold", columns, list(thresholds))
        yield swept.publish(out, f"{kind}_composer_thresholds")
    parts = [key for key, row in rows.items() if row.is_ablation and not key.startswith(THRESHOLDS)]
    if parts and WHOLE in rows:
        yield "### Ablations"
        yield ALIKE
        alike = run.alike(kind, [WHOLE, *parts])
        found = scores_table(alike, kind, "the composer's ablations", columns, [WHOLE, *parts])
        yield found.publish(out, f"{kind}_composer_ablations")
        against = gaps(run, kind, dict.fromkeys(parts, WHOLE), list(headline))
        yield against.publish(out, f"{kind}_composer_differences")


def composer_page(run: Run, out: Path) -> str:
    kinds = sorted(run.results, key=lambda kind: kind == "standard")
    blocks = [block for kind in kinds for block in _split(run, kind, out)]
    return page(
        f"# The composer: {run.params['profile']}",
        warning(run),
        f"{scale_note(run)} {method_note(run)} {OPEN}" if blocks else "This run has no composer.",
        *blocks,
    )
