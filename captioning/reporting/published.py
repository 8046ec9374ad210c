"""Fill a paper's table with this run's scores. On COCO, the paper's figures are shown too."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.textfiles import read_yaml
from captioning.reporting.comparable import differences, regions_note
from captioning.reporting.markdown import page, section
from captioning.reporting.run import Run
from captioning.reporting.tables import ReportTable, label
from captioning.reporting.wording import TITLES, scale_note, warning


@cache
def published(name: str) -> Any:
    return read_yaml(Path(__file__).with_name("published.yaml"))[name]


def graph_note(run: Run) -> str:
    scored = (scores for rows in run.results.values() for scores in rows.values())
    if not any("GraphF" in scores.estimates for scores in scored) or run.metric("graph") == "SPICE":
        return ""
    return (
        "Where the paper reports SPICE, this run reports GraphF, a different scene-graph F-score."
    )


def paper_page(run: Run, paper: str, intro: str, sections: Mapping[str, str]) -> str:
    """The page of a paper's tables, from each section's title and body. Empty if all bodies are."""
    if not any(sections.values()):
        return ""
    whose = "The paper's own figures are for COCO, so they are not shown."
    if run.dataset == "coco":
        whose = f"Rows marked *paper* are the paper's figures. {regions_note()}"
    missing = "; ".join(title for title, body in sections.items() if not body)
    return page(
        f"# {paper}'s tables: {run.params['profile']}",
        warning(run),
        f"{intro} {scale_note(run)} {whose} {graph_note(run)}".rstrip(),
        *(section(f"## {title}", body) for title, body in sections.items()),
        missing
        and f"Left out, because this run lacks the systems or scores to compare: {missing}.",
    )


def paper_label(run: Run, kind: str) -> str:
    return "paper (not comparable)" if differences(run, kind) else "paper"


def paper_table(run: Run, name: str, out: Path) -> str:
    """The table `name` of published.yaml. Empty if this run has nothing to compare in it."""
    printed, rows = published(name), []
    kind, metrics = printed["kind"], printed["metrics"]
    scored = {
        system
        for _, system, _ in printed["rows"]
        if system and any(run.estimate(kind, system, metric) for metric in metrics)
    }
    if not scored - set(printed.get("baselines", ())):
        return ""
    is_recall = metrics[0].split("/")[0] == "R"
    alarms = run.beside_recall(kind, run.top) if is_recall else []  # the papers report none
    whose, why = paper_label(run, kind), " ".join(differences(run, kind))
    for title, system, figures in printed["rows"]:
        if system in scored:
            rows.append([title, system, *(run.estimate(kind, system, m) for m in metrics + alarms)])
        if run.dataset == "coco" and figures:
            rows.append([title, whose, *figures, *[None] * len(alarms)])
    if len(rows) < 2:
        return ""
    names = [label(run.metric(metric)).split("/")[-1] for metric in metrics + alarms]
    found = ReportTable(f"{TITLES[kind]}. {why}", ["Row", "System", *names], rows, labels=2)
    return found.publish(out, name) + (f"\n\nNot comparable: {why}" if why else "")
