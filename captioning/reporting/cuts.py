"""Report how many captions were truncated by the length limits in training and decoding."""

from captioning.experiment.cuts import Cut, read_cuts
from captioning.reporting.markdown import table_or_line
from captioning.reporting.run import Run

MANY = 0.05  # the share of cut captions above which the first page says how to lift the limit

type Cuts = dict[tuple[str, str], tuple[Cut, Cut]]  # by split and row: training, then decoding


def gather_cuts(run: Run) -> Cuts:
    """Read the counts of each row at its first seed."""
    return {
        (split.name, key): read_cuts(setup.condition.files, setup.model, setup.system)
        for split in run.splits
        for key, setup in split.setups.items()
    }


def _clause(phase: str, key: str, cuts: dict[tuple[str, str], Cut]) -> str:
    (split, row), worst = max(cuts.items(), key=lambda each: each[1].share)
    if not worst.cut:
        return f"In {phase}, no caption was truncated."
    text = (
        f"In {phase}, {worst.cut:,} of {worst.captions:,} captions ({worst.share:.1%}) were truncated "
        f"at {worst.limit} tokens"
    )
    if len(set(cuts.values())) > 1:
        text += f" for `{row}` on the split `{split}`, and no other system had a larger share"
    if worst.share > MANY:
        text += f". With `{key}: null`, the limit is set from the lengths of the training captions"
    return f"{text}."


def cuts_note(cuts: Cuts) -> str:
    phases = (("training", "train.max_words"), ("decoding", "decode.max_words"))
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
    return table_or_line(["Split", "System", *columns], rows, labels=2)
