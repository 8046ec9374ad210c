"""Format the output of `captioning contrast`."""

from collections.abc import Mapping

from captioning.diagnosis.contrast import ACCURACY, GAIN, SHUFFLED
from captioning.evaluation.causes import PREFERENCE
from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import escape, page
from captioning.reporting.tables import ReportTable, TableCell

COLUMNS = {
    ACCURACY: "Accuracy",
    SHUFFLED: "With the pictures shuffled",
    GAIN: "Gain",
    PREFERENCE: "Picture preference",
}
NOTE = (
    "Scores are times 100, with 95% intervals over images. Accuracy is how often the true caption is "
    "likelier than its negative. With the pictures shuffled, it is what the model's language prior "
    "wins alone. Picture preference is how often the true caption's lead is larger on the right "
    "picture than on the wrong one: a model that does not use the picture scores 50."
)


def show_contrast(found: Mapping[str, Scores]) -> str:
    rows: list[list[TableCell]] = [
        [name, scores.details["minimal_pairs"], *map(scores.estimates.get, COLUMNS)]
        for name, scores in found.items()
    ]
    header = ["Set", "Minimal pairs", *COLUMNS.values()]
    left_out = (
        f"{escape(name)}: {count:,} more are left out, as they differ in a word that the model lacks."
        for name, scores in found.items()
        if (count := scores.details["left_out"])
    )
    shown = ReportTable("", header, rows, signed=[COLUMNS[GAIN]]).markdown()
    return page(shown, " ".join(left_out), NOTE)
