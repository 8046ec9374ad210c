"""What the report says of captions that were cut at a limit on length."""

from captioning.experiment.cuts import Cut, read_cuts
from captioning.reporting.markdown import table
from captioning.reporting.run import Run

MANY = 0.05  # the share of cut captions above which the first page says how to lift the limit

type Cuts = dict[tuple[str, str], tuple[Cut, Cut]]  # by split and row: training, then decoding


def gather_cuts(run: Run) -> Cuts:
    """At each row's first seed."""
    return {
        (split.name, key): read_cuts(setup.condition.files, setup.model, setup.system)
        for split in run.splits
        for key, setup in split.setups.items()
    }


def _clause(phase: str, key: str, cuts: dict[tuple[str, str], Cut]) -> str:
    (split, row), worst = max(cuts.items(), key=lambda each: each[1].share)
    if not worst.cut:
        return f"{phase} cut no caption."
    count = f"{worst.cut:,} of {worst.captions:,} captions ({worst.share:.1%})"
    which = f" for `{row}` on `{split}`, and no larger share for any other row"
    alike = len(set(cuts.values())) == 1
    advice = f" With `{key}: null` the limit follows the training captions."
    return f"{phase} cut {count} at {worst.limit} tokens{'' if alike else which}." + advice * (
        worst.share > MANY
    )


def cuts_note(cuts: Cuts) -> str:
    phases = (("Training", "train.max_words"), ("Decoding", "decode.max_words"))
    clauses = (
        _clause(*phase, {row: both[place] for row, both in cuts.items()})
        for place, phase in enumerate(phases)
    )
    return f"**Length.** {' '.join(clauses)}"


def cuts_table(cuts: Cuts) -> str:
    rows = [
        [*row, *(cell for c in both for cell in (c.limit, f"{c.cut:,} of {c.captions:,}"))]
        for row, both in cuts.items()
    ]
    columns = ["Training limit", "Cut in training", "Decoding limit", "Cut in decoding"]
    return table(["Split", "System", *columns], rows)
