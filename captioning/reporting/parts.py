"""`parts.md`: checks that each part of RAC, UR and CNM does its job."""

from collections.abc import Mapping
from typing import NamedTuple

from captioning.reporting.markdown import page, section, table_or_line
from captioning.reporting.run import Run


class PartCheck(NamedTuple):
    question: str
    note: str
    columns: Mapping[str, str]  # the title for each probe that the checkpoint records


CHECKS = (
    PartCheck(
        "Does RAC's analogy attention land on the right word?",
        "RAC attends to *analogy pairs*: an entity word of a prototype, with that word's region. "
        "*Offered* is the percentage of the validation references' tokens that are the word of some "
        "analogy pair. *Landed* is the percentage of those tokens at which such a pair gets the most "
        "attention.",
        {"offered": "Offered", "landed": "Landed", "landed_by_chance": "By chance"},
    ),
    PartCheck(
        "Does RAC's output depend on the analogy pairs?",
        "The cross-entropy per token on the validation references, given the image's own analogy pairs, "
        "another image's, or no pairs. If the model uses its prototypes, the first is the lowest.",
        {"loss": "Own pairs", "loss_borrowed": "Another image's", "loss_without": "No pairs"},
    ),
    PartCheck(
        "Does UR rank?",
        "*Own image* is the percentage of validation references that pick their own image out of 25. "
        "*Weight* is GradNorm's final weight for the ranking loss. The two losses' weights add up to 2.",
        {
            "ranked_first": "Own image",
            "ranked_first_by_chance": "By chance",
            "ranking_weight": "Weight",
        },
    ),
    PartCheck(
        "Do CNM's modules work?",
        "Both figures are percentages of the attribute words in the validation references. *Right "
        "module*: the word's module gets the most attention. *Right word*: the word is that module's "
        "first choice.",
        {"module_chosen": "Right module", "attribute_right": "Right word"},
    ),
)


def _shown(probe: str, value: float | None) -> str:
    if value is None:
        return "–"
    if probe.startswith("loss"):
        return f"{value:.3f}"
    return f"{value:.2f}" if probe == "ranking_weight" else f"{100 * value:.1f}"


def _entities(run: Run) -> str:
    rows = [
        [
            s.name,
            s.entities["labels"],
            s.entities["top"],
            *(_shown("precision", s.entities["precision"][p]) for p in ("train", "val")),
        ]
        for s in run.splits
        if s.entities
    ]
    header = ["Split", "Known entities", "Predicted per image", "Training", "Validation"]
    return section(
        "## Are the predicted entities right?",
        table_or_line(header, rows),
        "The percentage of an image's predicted entities that its captions contain. Training images are "
        "predicted out of fold, so their percentage should be close to that of the validation images.",
    )


def _check(run: Run, check: PartCheck) -> str:
    rows = [
        [split.name, name, *(_shown(key, probes[key]) for key in check.columns)]
        for split in run.splits
        for name, model in split.models.items()
        if (probes := model["training"]["probes"]).keys() >= check.columns.keys()
    ]
    body = table_or_line(["Split", "Model", *check.columns.values()], rows, labels=2)
    return section(f"## {check.question}", body, check.note)


def parts_page(run: Run) -> str:
    sections = [_entities(run), *(_check(run, check) for check in CHECKS)]
    if not any(sections):
        return ""
    title = f"# Do the models' parts work? ({run.params['profile']})"
    return page(title, "These are diagnostic checks, so they have no intervals.", *sections)
