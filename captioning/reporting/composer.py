"""`composer.md`: the composers' scores, and Composer-first's thresholds and ablations."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from captioning.evaluation.sense import PRECISION, UNATTESTED
from captioning.reporting.markdown import page
from captioning.reporting.plots import plot_thresholds
from captioning.reporting.results import gaps, present, scores_table
from captioning.reporting.rows import THRESHOLDS
from captioning.reporting.run import RowSetup, Run
from captioning.reporting.wording import HEADLINE, OPEN, TITLES, method_note, scale_note, warning

WHOLE = "composer_first"
AROUND = ("updown", "updown_seen")
ALIKE = "The rows are compared on the seeds that all of them have."


def _composes(setup: RowSetup) -> bool:
    learned = setup.matrix.values("train", setup.model).get("compose") is not None
    return learned or not setup.config.helpers.isdisjoint({"planner", "evidence"})


def _thresholds(run: Run, kind: str) -> dict[str, float]:
    """The threshold of Composer-first and of its copies with other thresholds, lowest first."""
    found = {
        key: system.edit.threshold
        for key, (_, system) in run.systems(kind).items()
        if (key == WHOLE or key.startswith(THRESHOLDS)) and system.edit
    }
    return dict(sorted(found.items(), key=lambda each: each[1]))


def _split(run: Run, kind: str, out: Path) -> Iterator[str]:
    rows, thresholds = run.rows[kind], _thresholds(run, kind)
    headline = present(run, kind, HEADLINE, "CIDEr")
    columns = present(run, kind, *headline, PRECISION, UNATTESTED, "R@1", *run.alarms(kind, 1))
    own = [
        key
        for key, setup in run.setups(kind).items()
        if key in rows and not rows[key].is_ablation and _composes(setup)
    ]
    if not own or not headline:
        return
    bases = [f"updown_{rows[key].variant}" for key in own]
    bases += [key.removesuffix("_composing") for key in own if key.endswith("_composing")]
    wanted = dict.fromkeys(["updown", "updown_diverse", *bases, *own, *AROUND, "people"])
    # `composer` keeps the baseline's first caption, so only top-K scores tell the two apart.
    wide = columns | present(run, kind, run.recall, *run.alarms(kind, run.top))
    table = scores_table(run, kind, "the composers", wide, [key for key in wanted if key in rows])
    yield f"## {TITLES[kind]}"
    yield replace(table, brief=list(wide.values())[2:]).publish(out, f"{kind}_composer")
    if len(thresholds) > 1 and len(headline) == 2:
        name = "composer" if kind == "common" else f"composer_{kind}"
        alike = run.alike(kind, [*thresholds, *(key for key in AROUND if key in rows)])
        people = run.estimate(kind, "people", HEADLINE)
        plot_thresholds(alike, kind, thresholds, people, out / f"plots/{name}.png")
        yield "### Composer-first at different thresholds"
        yield f"![Net recall against CIDEr at each threshold](plots/{name}.png)"
        yield (
            f"{ALIKE} The threshold trades net recall against CIDEr. Choose it on the validation "
            "images (`decode.part: val`), and not on the test images."
        )
        swept = scores_table(alike, kind, "the composer's threshold", columns)
        yield swept.publish(out, f"{kind}_composer_thresholds")
    parts = [key for key, row in rows.items() if row.is_ablation and not key.startswith(THRESHOLDS)]
    if parts and WHOLE in rows:
        yield "### Ablations of Composer-first"
        yield ALIKE
        alike = run.alike(kind, [WHOLE, *parts])
        found = scores_table(alike, kind, "the composer's ablations", columns, [WHOLE, *parts])
        yield found.publish(out, f"{kind}_composer_ablations")
        against = gaps(run, kind, dict.fromkeys(parts, WHOLE), list(headline))
        yield against.publish(out, f"{kind}_composer_differences")


def composer_page(run: Run, out: Path) -> str:
    blocks = [block for kind in run.kinds for block in _split(run, kind, out)]
    if not blocks:
        return ""
    return page(
        f"# The composers: {run.params['profile']}",
        warning(run),
        f"{scale_note(run)} {method_note(run)} {OPEN}",
        *blocks,
    )
