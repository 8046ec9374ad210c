"""`time.md`: each stage's wall time. Times vary between runs, so the page is not a DVC output."""

from collections import defaultdict

from captioning.base.textfiles import read_json
from captioning.reporting.markdown import escape, page, section, table_or_line
from captioning.reporting.run import Run
from captioning.store.layout import TIMES


def time_page(run: Run) -> str:
    machines, total = defaultdict(list), 0.0
    for name in ("settings", *run.plan.stages):
        if name != "report" and (path := TIMES / f"{name}.json").exists():
            record = read_json(path)
            machines[record["hardware"]].append([name, f"{record['seconds']:,.0f}"])
            total += record["seconds"]
    joined = any(condition.name != condition.split for condition in run.plan.conditions)
    return page(
        f"# Hardware and time: {run.params['profile']}",
        f"These stages took {total / 60:.1f} minutes in all. Each figure is the wall time of the "
        "stage's latest run in this workspace, without DVC's overhead. Stages that ran at the same "
        "time slowed each other. A stage whose output came from elsewhere, such as a cache, is not listed."
        + (" In a stage's name, `+` is followed by a variant or a seed." if joined else ""),
        *(
            section(f"## {escape(name)}", table_or_line(["Stage", "Seconds"], rows))
            for name, rows in machines.items()
        ),
    )
