"""A paper's table, filled from this run. On COCO, the paper's own figures stand under ours."""

from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.textfiles import read_yaml
from captioning.reporting.comparable import differences, regions_note
from captioning.reporting.run import Run
from captioning.reporting.tables import Table, label
from captioning.reporting.wording import TITLES, scale_note

NOT_RUN = "This run has none of its systems."


@cache
def published(name: str) -> Any:
    return read_yaml(Path(__file__).with_name("published.yaml"))[name]


def preface(run: Run) -> str:
    whose = (
        f"Rows marked *paper* are the paper's figures. {regions_note()}"
        if run.dataset == "coco"
        else ("The paper's figures are for COCO, so they are left out here.")
    )
    graph = (
        ""
        if run.metric("graph") == "SPICE"
        else " GraphF stands where the paper has SPICE; it is another metric."
    )
    return f"{scale_note(run)} {whose}{graph}"


def paper_label(run: Run, kind: str) -> str:
    return "paper (not comparable)" if differences(run, kind) else "paper"


def paper_table(run: Run, name: str, out: Path) -> str:
    printed, rows = published(name), []
    kind, metrics = printed["kind"], printed["metrics"]
    is_recall = metrics[0].split("/")[0] == "R"
    alarms = run.beside_recall(kind, run.top) if is_recall else []  # the papers have none
    whose, why = paper_label(run, kind), " ".join(differences(run, kind))
    for title, system, figures in printed["rows"]:
        if system in run.results.get(kind, {}):
            rows.append([title, system, *(run.estimate(kind, system, m) for m in metrics + alarms)])
        if run.dataset == "coco":
            rows.append([title, whose, *figures, *[None] * len(alarms)])
    names = [label(run.metric(metric)).split("/")[-1] for metric in metrics + alarms]
    caption = f"{TITLES[kind]}. {why}"
    found = Table(caption, ["Row", "System", *names], rows, labels=2)
    shown = found.publish(out, name) if rows else NOT_RUN
    return f"{shown}\n\nNot comparable: {why}" if why else shown
