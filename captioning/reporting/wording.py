"""Names and notes that several pages share."""

from collections.abc import Iterable

from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import escape
from captioning.reporting.rows import Row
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
    "have the held-out pairs, and else *closed*."
)


def figure(estimate: Estimate, signed: bool = False) -> str:
    return f"{round(100 * estimate.value, 1) + 0.0:{'+' * signed}.1f}"


def called(row: Row) -> str:
    """In Markdown."""
    return f"`{row.key}`" if row.name == row.key else f"{escape(row.name)} (`{row.key}`)"


def named(run: Run, kind: str, key: str) -> list[str]:
    """A row's cells under NAMED."""
    row, images = run.rows[kind][key], run.results[kind][key].images
    notes = [f"a sample of {images:,} images"] * run.is_sample(kind, key)
    notes += ["matched as prose"] * (row.prose and kind != "standard")
    return [row.name + f" ({'; '.join(notes)})" * bool(notes), key, row.mark]


def length(row: Row) -> float | None:
    """Its cell under WORDS."""
    return None if row.words is None else round(row.words, 1)


def sample_note(run: Run, kind: str, rows: Iterable[Row]) -> str:
    """The mean over pairs rests as much on a sample's rarest pair as on any other."""
    notes = []
    for row in rows:
        sizes = [pair["images"] for pair in run.results[kind][row.key].pairs.values()]
        if sizes and run.is_sample(kind, row.key) and min(sizes) < FEW_FOR_A_PAIR:
            lacking = ", and so is left out of its mean" * (0 in sizes)
            notes += [
                f"The figures of {called(row)} are rough: its rarest pair has {min(sizes)} of its "
                f"sample's images{lacking}."
            ]
    return " ".join(notes)


def warning(run: Run) -> str:
    return SMOKE_TEST if run.dataset == "scenes" else ""


def has_seeds(run: Run, kind: str | None = None) -> bool:
    kinds = [kind] if kind else run.rows
    return any(len(row.seeds) > 1 for each in kinds for row in run.rows[each].values())


def scale_note(run: Run, kind: str | None = None) -> str:
    part = "validation" if run.part == "val" else "test"
    if not has_seeds(run, kind):
        return (
            f"Scores are times 100, on the {part} images, with 95% bootstrap intervals over images. "
            "Each model was trained once, so they leave out the spread of seeds."
        )
    return (
        f"Scores are times 100, on the {part} images: the mean ± SD over seeds where there are several, "
        "with 95% intervals over images and seeds."
    )


def method_note(run: Run) -> str:
    sampled = any(run.is_sample(kind, key) for kind, rows in run.rows.items() for key in rows)
    unpaired = " A row that is scored on a sample is not paired with the others." * sampled
    if not has_seeds(run):
        return f"Differences are paired by image.{unpaired} `seeds: [0, 1, 2]` trains each model thrice."
    return (
        "An interval joins a bootstrap over images with Student's t over seeds, and differences are "
        "paired by both. A model that was trained once is taken to vary as much as that split's rows "
        "with several seeds do, on average; on a split with none, only images count. Two rows that "
        "decode one network are compared at the seeds that both have, so over images alone if that is one."
        + unpaired
    )
