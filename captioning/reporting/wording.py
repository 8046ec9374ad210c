"""Column titles and explanations that several pages share."""

from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import escape, in_points
from captioning.reporting.rows import ReportRow
from captioning.reporting.run import Run

HEADLINE = "net_recall@1"
TITLES = {"standard": "Standard split", "common": "Held-out pairs", "rare": "Rare concepts"}
NAMED = ("System", "Key", "Open?")
WORDS = "Words"
FEW_FOR_A_PAIR = 20  # the fewest test images that `captioning pairs` accepts for a pair
SMOKE_TEST = (
    "**This is a smoke test.** It shows that every stage runs and that the models learn. Its scenes "
    "and captions are generated, so its figures say nothing about either paper."
)
OPEN = (
    "A system is *open* if any of its parts was trained on text other than the split's training "
    "captions, since that text may contain the held-out pairs. It is *closed* if every part declares "
    "that it was not, and *unknown* otherwise."
)


def figure(estimate: Estimate, signed: bool = False) -> str:
    return in_points(estimate.value, signed)


def called(row: ReportRow) -> str:
    """A row's name and key in Markdown, for use in a sentence."""
    return f"`{row.key}`" if row.name == row.key else f"{escape(row.name)} (`{row.key}`)"


def named(run: Run, kind: str, key: str) -> list[str]:
    """A row's name, key and openness: the cells of the columns NAMED."""
    row = run.rows[kind][key]
    own_rule = row.rule not in (None, run.baseline(kind).rule) and kind != "standard"
    rule = "as prose" if row.rule == "prose" else "by the benchmark's rule"
    return [f"{row.name} (matched {rule})" if own_rule else row.name, key, row.mark]


def length(row: ReportRow) -> float | None:
    """The mean length of a row's first captions: the cell of the column WORDS."""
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
            f"Scores are on the {part} images, multiplied by 100, with 95% intervals over images. "
            "Each model was trained once, so another seed may give different scores."
        )
    return (
        f"Scores are on the {part} images, multiplied by 100, with 95% intervals over images and "
        "seeds. A system with several seeds shows its mean ± SD over them."
    )


def method_note(run: Run) -> str:
    if not has_seeds(run):
        return (
            "Differences are paired by image. To train each model three times, set "
            "`seeds: [0, 1, 2]` in params.yaml."
        )
    return (
        "Intervals combine a bootstrap over images with Student's t over seeds, and differences are "
        "paired by image and by seed. Two systems that share a trained model are compared on the seeds "
        "that both have. If either system has only one seed, the difference holds only for those "
        "trained weights."
    )
