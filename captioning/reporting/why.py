"""Why each pair is or is not said: a section of the first page, `why.md`, and `why` in the JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from captioning.base.settings import load_settings
from captioning.benchmark.concepts import Pair
from captioning.benchmark.splitting import SplitConfig
from captioning.evaluation.causes import (
    BEST,
    MODIFIER,
    NOUN,
    PREFERENCE,
    PROBE,
    SAMPLES,
    Diagnosis,
    diagnose,
)
from captioning.reporting.cause_list import cause_list
from captioning.reporting.markdown import escape, in_points, page, section, table_or_line
from captioning.reporting.run import Run
from captioning.reporting.tables import ReportTable, TableCell

type Diagnoses = Mapping[str, Sequence[Diagnosis]]  # by row

COLUMNS = {
    BEST: "Net recall@1",
    NOUN: "Noun alone",
    MODIFIER: "Modifier, on other nouns",
    PROBE: "Probe",
    PREFERENCE: "Likelihood",
    SAMPLES: "Samples",
}
METHOD = """\
Each verdict is for one trained model, at its first seed. Figures are times 100, with 95% intervals.

- *Net recall@1* is that of the pair. It counts as enough at a third of people's, and at 5 at least.
  [The scores page](scores.md) has its false alarms and pair precision.
- *Noun alone* and *Modifier, on other nouns* are the net recall of one word:
  how often the first caption has it where a reference does, less how often where none does.
- *Probe* is the AUC with which a linear probe for the modifier, fitted on the training images,
  finds the pair among the pictures of its noun. Chance is 50.
- *Likelihood* is how often the model favours the pair over a rival, as "a black dog" over
  "a brown dog", more on the right picture than on another picture of the noun. Chance is 50.
- *Samples* is the net recall of a caption that is sampled from the model."""


def diagnoses(run: Run) -> dict[str, list[Diagnosis]]:
    found: dict[str, list[Diagnosis]] = {}
    rows = [row for row in run.rows.get("common", {}).values() if not row.is_yardstick]
    for group in run.groups("common"):
        targets = load_settings(SplitConfig, run.params["splits"][group.name], "split").held_out()
        people = group.scores.get("people")
        for row in (row for row in rows if BEST in group.scores[row.key].estimates):
            found.setdefault(row.key, []).extend(
                diagnose(pair, group.scores[row.key], people, group.diagnosis.get(row.key))
                for pair in targets
                if isinstance(pair, Pair)
            )
    return {key: own for key, own in found.items() if own}


def as_json(found: Diagnoses) -> dict[str, dict[str, Any]]:
    return {key: {each.pair.name: each.to_dict() for each in own} for key, own in found.items()}


def _verdicts(own: Sequence[Diagnosis]) -> str:
    ordered = sorted(own, key=lambda each: (each.cause == "too_few_images", each.cause))
    return cause_list((each.pair.name, each.verdict) for each in ordered)


def why_section(run: Run, found: Diagnoses) -> str:
    """The baseline's verdicts, for the first page."""
    if not found or (baseline := run.baseline("common")).key not in found:
        return ""
    return section(
        f"## Why {escape(baseline.name)} says a pair or not",
        _verdicts(found[baseline.key]),
        "[The diagnosis](why.md) has the measurements behind these verdicts, for every system.",
    )


def _measurements(own: Sequence[Diagnosis]) -> str:
    names = [name for name in COLUMNS if any(name in each.measurements for each in own)]
    rows: list[list[TableCell]] = [
        [
            each.pair.name,
            each.cause.replace("_", " "),
            each.images,
            *map(each.measurements.get, names),
        ]
        for each in own
    ]
    header = ["Pair", "Cause", "Images", *(COLUMNS[name] for name in names)]
    return ReportTable("", header, rows, labels=2).on_page()


def _people(own: Sequence[Diagnosis]) -> str:
    names = BEST, NOUN, MODIFIER
    rows = [
        [
            each.pair.name,
            *(in_points(each.people[n].value) if n in each.people else "–" for n in names),
        ]
        for each in own
        if each.people
    ]
    return table_or_line(["Pair", *(COLUMNS[name] for name in names)], rows)


def why_page(run: Run, found: Diagnoses) -> str:
    if not found:
        return ""
    return page(
        f"# Why pairs are not said: {run.params['profile']}",
        METHOD,
        *(
            section(
                f"## {escape(run.rows['common'][key].name)}",
                page(_measurements(own), _verdicts(own)),
            )
            for key, own in found.items()
        ),
        section(
            "## People",
            _people(next(iter(found.values()))),
            "Each reference is scored against its image's other references.",
        ),
    )
