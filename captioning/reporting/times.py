"""`time.md`: apart from the other pages and no output of DVC's, since it differs from run to run."""

from collections import defaultdict

from captioning.base.textfiles import read_json
from captioning.experiment.variants import reruns
from captioning.reporting.markdown import escape, page, table
from captioning.reporting.run import Run
from captioning.store.layout import TIMES


def time_page(run: Run) -> str:
    matrices = {split.name: run.matrix for split in run.splits}
    again = {each.split: each.matrix for name in matrices for each in reruns(run.params, name)}
    current = {""}
    for split, matrix in (matrices | again).items():
        current |= {split, *(f"{split}-{model}" for model in matrix.models)}
    machines, total = defaultdict(list), 0.0
    for path in sorted(TIMES.glob("*.json"), key=lambda path: path.stat().st_mtime):
        stage, _, cell = path.stem.partition("@")
        if cell in current and stage not in ("report", "variants"):  # whose time is its reruns'
            record = read_json(path)
            machines[record["hardware"]].append([path.stem, f"{record['seconds']:,.0f}"])
            total += record["seconds"]
    return page(
        f"# Hardware and time: {run.params['profile']}",
        f"These stages took {total / 60:.1f} minutes in all. Each figure is the wall time of the "
        "stage's latest run in this workspace, without DVC's own work. Stages that ran side by side "
        "slowed each other. A stage whose output came from elsewhere, such as a cache, is not listed."
        + " After a split's name, `+` leads a variant or a further seed."
        * bool(again),
        *(
            f"## {escape(name)}\n\n{table(['Stage', 'Seconds'], rows)}"
            for name, rows in machines.items()
        ),
    )
