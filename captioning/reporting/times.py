"""`time.md`: apart from the other pages and no output of DVC's, since it differs from run to run."""

from collections import defaultdict

from captioning.base.textfiles import read_json
from captioning.reporting.markdown import escape, page, table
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
        "stage's latest run in this workspace, without DVC's own work. Stages that ran side by side "
        "slowed each other. A stage whose output came from elsewhere, such as a cache, is not listed."
        + (" After a split's name, `+` leads a variant or a further seed." if joined else ""),
        *(
            f"## {escape(name)}\n\n{table(['Stage', 'Seconds'], rows)}"
            for name, rows in machines.items()
        ),
    )
