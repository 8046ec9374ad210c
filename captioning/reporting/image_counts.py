"""What a split does with each image of the data set, so that the counts add up to the whole."""

from captioning.datasets.dataset import read_images
from captioning.experiment.controls import read_controls
from captioning.reporting.run import Run, SplitRun
from captioning.store.layout import DATASET, SplitFiles

USES = ("Train", "Validation", "Test", "For false alarms", "Not used")


def image_counts(run: SplitRun) -> list[int]:
    """One count for each of USES."""
    split = run.split
    controls = read_controls(SplitFiles(run.name), split, "test")
    counts = list(map(len, (split.train, split.val, split.test, controls)))
    return [*counts, len(read_images(DATASET).ids) - sum(counts)]


def image_note(run: Run, kind: str) -> str:
    splits = [split for split in run.splits if split.kind == kind]
    if len(splits) > 1:
        return "**Images.** [Table 1](rac.md) says what each group does with every image."
    train, val, test, controls, unused = counts = image_counts(splits[0])
    note = (
        f"**Images.** Of {sum(counts):,}, {train:,} are for training, {val:,} for validation and "
        f"{test:,} for testing."
    )
    if controls:
        note += f" False alarms are also counted on {controls:,} that have one word of a pair."
    if unused:
        removed = splits[0].split.made_by.get("removed", 0)
        reasons = {
            "would leak into training, with both words of a pair in a caption or as copies": removed,
            "are not needed for any score": unused - removed,
        }
        listed = "; ".join(f"{count:,} {why}" for why, count in reasons.items() if count)
        note += f" The other {unused:,} are not used: {listed}."
    return note
