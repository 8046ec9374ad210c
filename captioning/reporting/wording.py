"""Names and notes that several pages share."""

from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import escape, in_points
from captioning.reporting.rows import ReportRow
from captioning.reporting.run import Run

HEADLINE = "net_recall@1"
TITLES = {"standard": "Standard split", "common": "Held-out pairs", "rare": "Rare concepts"}
NAMED = ("System", "Key", "Open?")
WORDS = "Words"
FEW_FOR_A_PAIR = 20  # as `captioning pairs` asks for: one image is then 5 points of recall
SMOKE_TEST = (
    "**This is a smoke test.** It shows that every stage runs and that the models learn. Its scenes "
    "and captions are generated, so its figures say nothing about either paper."
)
OPEN = (
    "A row is *open* if some part of it was trained on text from outside the split, which may well "
    "have the held-out pairs; *closed* if every part declares that it was not; and else *unknown*."
)


def figure(estimate: Estimate, signed: bool = False) -> str:
    return in_points(estimate.value, signed)


def called(row: ReportRow) -> str:
    """In Markdown."""
    return f"`{row.key}`" if row.name == row.key else f"{escape(row.name)} (`{row.key}`)"


def named(run: Run, kind: str, key: str) -> list[str]:
    """A row's cells under NAMED."""
    row = run.rows[kind][key]
    own_rule = row.rule not in (None, run.baseline(kind).rule) and kind != "standard"
    rule = "as prose" if row.rule == "prose" else "by the benchmark's rule"
    return [f"{row.name} (matched {rule})" if own_rule else row.name, key, row.mark]


def length(row: ReportRow) -> float | None:
    """Its cell under WORDS."""
    return None if row.words is None else round(row.words, 1)


def warning(run: Run) -> str:
    return SMOKE_TEST if run.dataset == "scenes" else ""


def has_seeds(run: Run, kind: str | None = None) -> bool:
    kinds = [kind] if kind else run.rows
    return any(len(row.seeds) > 1 for each in kinds for row in run.rows[each].values())


def scale_note(run: Run, kind: str | None = None) -> str:
    part = "validation" if run.part == "val" else "test"
    if not has_seeds(run, kind):
        return (
            f"Scores are times 100, on the {part} images, with 95% intervals over images. "
            "Each model was trained once, so they are of these weights, and not of the method."
        )
    return (
        f"Scores are times 100, on the {part} images: the mean ± SD over seeds where there are several, "
        "with 95% intervals over images and seeds."
    )


def method_note(run: Run) -> str:
    if not has_seeds(run):
        return "Differences are paired by image. `seeds: [0, 1, 2]` trains each model three times."
    return (
        "An interval joins that over images with Student's t over seeds, and differences are paired by "
        "both. Two rows that decode one network are compared at the seeds that both have. A "
        "difference with a row of one seed is of those weights alone."
    )
