"""A paper's table, filled from this run. On COCO, the paper's own figures stand under ours."""

from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.textfiles import read_yaml
from captioning.reporting.comparable import differences, regions_note
from captioning.reporting.markdown import points, table
from captioning.reporting.results import label
from captioning.reporting.run import Run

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
    return f"Scores are times 100, with 95% bootstrap intervals over images. {whose}{graph}"


def paper_label(run: Run, kind: str) -> str:
    return "paper (not comparable)" if differences(run, kind) else "paper"


def paper_table(run: Run, name: str) -> str:
    printed, rows = published(name), []
    whose = paper_label(run, printed["kind"])
    for title, system, figures in printed["rows"]:
        if system in run.results.get(printed["kind"], {}):
            found = (run.estimate(printed["kind"], system, metric) for metric in printed["metrics"])
            rows.append([title, system, *map(points, found)])
        if run.dataset == "coco":
            rows.append([title, whose, *("–" if x is None else x for x in figures)])
    names = [label(run.metric(metric)).split("/")[-1] for metric in printed["metrics"]]
    why = " ".join(differences(run, printed["kind"]))
    found = table(["Row", "System", *names], rows, labels=2) if rows else NOT_RUN
    return f"{found}\n\nNot comparable: {why}" if why else found
