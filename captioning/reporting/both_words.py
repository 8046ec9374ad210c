"""Which half of RAC fails: the scores of the control in which its prototypes hold both words."""

from pathlib import Path

from captioning.evaluation.hits import BOTH_WORDS, RETRIEVED
from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import page, section
from captioning.reporting.run import Run, pooled
from captioning.reporting.tables import ReportTable, TableCell, label

GIVEN = {RETRIEVED: "its own", BOTH_WORDS: "control: both words"}
METHOD = """\
This is a control and not a system, since it is told the held-out pairs. For one pair at a time, RAC \
is given one prototype with the modifier and another with the noun, each from the most similar \
training image that has the word. The images that count false alarms get the same two words. If net \
recall then rises, the retriever was at fault; if not, the editor is. The figures are from each \
model's first seed, on a sample of the images (`diagnose.images`)."""


def _controls(run: Run) -> dict[str, dict[str, Scores]]:
    """By row, and then by the kind of prototypes. A row must have a control in every group."""
    groups = [group.diagnosis for group in run.groups("common")]
    return {
        key: {given: pooled([group[f"{key}@{given}"] for group in groups], {}) for given in GIVEN}
        for key in run.rows.get("common", {})
        if all(f"{key}@{BOTH_WORDS}" in group for group in groups)
    }


def _means(run: Run, controls: dict[str, dict[str, Scores]]) -> ReportTable:
    net = [*dict.fromkeys(["net_recall@1", f"net_recall@{run.top}"])]
    beside = [run.recall, *run.beside_recall("common", run.top)]
    gain = f"Gain in {label(net[-1]).lower()}"
    rows: list[list[TableCell]] = []
    for key, own in controls.items():
        gaps = {BOTH_WORDS: (own[BOTH_WORDS] - own[RETRIEVED]).estimates.get(net[-1])}
        for given, scores in own.items():
            figures = [scores.estimates.get(metric) for metric in (*net, *beside)]
            rows.append([key, GIVEN[given], gaps.get(given), *figures])
    header = ["System", "Prototypes", gain, *map(label, (*net, *beside))]
    caption = "RAC with its own prototypes, and with some that hold both words of the pair."
    return ReportTable(caption, header, rows, labels=2, signed=[gain], brief=header[-4:])


def _by_pair(run: Run, controls: dict[str, dict[str, Scores]]) -> ReportTable:
    metric = f"net_recall@{run.top}/pair"
    columns = {f"{k}, {GIVEN[given]}": s for k, own in controls.items() for given, s in own.items()}
    rows: list[list[TableCell]] = [
        [pair, size["images"], *(s.estimates.get(f"{metric}/{pair}") for s in columns.values())]
        for pair, size in next(iter(columns.values())).pairs.items()
    ]
    caption = (
        f"Net recall@{run.top} of each pair, with RAC's own prototypes and with the control's."
    )
    return ReportTable(caption, ["Pair", "Images", *columns], rows, brief=list(columns))


def both_words_section(run: Run, out: Path) -> str:
    if not (controls := _controls(run)):
        return ""
    body = page(
        _means(run, controls).publish(out, "both_words"),
        f"Net recall@{run.top} of each pair:",
        _by_pair(run, controls).publish(out, "both_words_by_pair"),
    )
    return section("## Which half of RAC fails, the retriever or the editor?", body, METHOD)
