"""Count how a split uses the data set's images. The counts add up to the whole data set."""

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
    splits = run.groups(kind)
    if len(splits) > 1:
        return "**Images.** [Table 1](rac.md) counts each group's training, validation and test images."
    train, val, test, controls, unused = counts = image_counts(splits[0])
    note = (
        f"**Images.** Of {sum(counts):,} images, {train:,} are for training, {val:,} for validation and "
        f"{test:,} for testing."
    )
    if controls:
        note += (
            f" Another {controls:,} show no held-out pair but have a word of one, and are set aside "
            "for counting false alarms."
        )
    if unused:
        removed = splits[0].split.made_by.get("removed", 0)
        leak = "being copies of validation or test images"
        if kind == "common":
            leak = f"having all words of a pair in one caption, or {leak}"
        reasons = {
            f"were removed from training for {leak}": removed,
            "are not needed for any score": unused - removed,
        }
        listed = ", and ".join(f"{count:,} {why}" for why, count in reasons.items() if count)
        note += f" The remaining {unused:,} are not used: {listed}."
    return note
