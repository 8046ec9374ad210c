"""`reports/<profile>/`: the finding first, then tables, plots, and what produced them."""

from captioning.artifacts import write_json
from captioning.layout import REPORTS
from captioning.reporting.gallery import write_gallery
from captioning.reporting.markdown import page, table
from captioning.reporting.parts import parts_page
from captioning.reporting.plots import plot_curves, plot_metric
from captioning.reporting.provenance import provenance, time_page
from captioning.reporting.results import TITLES, breakdowns, findings, score_table
from captioning.reporting.run import ReportConfig, Run

SMOKE_TEST = (
    "**This is a smoke test.** It shows that every stage runs and that the models learn. Its scenes "
    "and captions are generated, so its figures say nothing about either paper."
)


def _systems(run: Run) -> str:
    rerankers = {None: "none", "vse": "VSE trained on the split", "embed": "open_clip"}
    rows = [
        [name, run.models[model].architecture, rerankers[system.rerank], system.beam]
        for name, (model, system) in run.systems.items()
    ]
    return table(["System", "Architecture", "Re-ranker", "Beam"], rows, labels=3)


def write_report(run: Run, config: ReportConfig) -> None:
    out = REPORTS / run.params["profile"]
    (out / "plots").mkdir(parents=True, exist_ok=True)
    blocks = [
        f"# Report: {run.params['profile']}",
        SMOKE_TEST if run.params["prepare"]["dataset"] == "scenes" else "",
        findings(run),
        f"Scores are times 100, on the {'validation' if run.part == 'val' else 'test'} images. Brackets "
        "hold 95% bootstrap intervals over images. Differences are paired, and a system is called better "
        "or worse only where that interval excludes zero. Each model was trained once, so the intervals "
        "leave out the variation between seeds.",
        _systems(run),
    ]
    for kind, systems in run.results.items():
        first = next(iter(systems.values()))
        groups = sum(split.split.made_by["kind"] == kind for split in run.splits)
        size = f"{first.images:,} images" + (
            f"; the mean of {groups} groups." if groups > 1 else "."
        )
        blocks += [f"## {TITLES[kind]}", size, score_table(systems)]
        if run.recall in first.estimates:
            plot_metric(run, kind, run.recall, out / f"plots/{kind}.png")
            blocks += [
                f"![{run.recall} of each system](plots/{kind}.png)",
                *breakdowns(run, systems),
            ]
    plot_curves(run, out / "plots/training.png")
    blocks += [
        "## Training",
        "![Validation CIDEr and training loss by epoch](plots/training.png)",
        "## What produced this",
        *provenance(run),
        "See also [hardware and time](time.md), and [checks of RAC's parts](parts.md). A run also writes "
        "`gallery/README.md`, which git ignores.",
    ]
    pages = {"README.md": page(*blocks), "parts.md": parts_page(run), "time.md": time_page(run)}
    for name, text in pages.items():
        (out / name).write_text(text, encoding="utf-8")
    write_gallery(run, config.gallery, out / "gallery")
    metrics = {
        kind: {n: s.headline for n, s in systems.items()} for kind, systems in run.results.items()
    }
    write_json(out / "metrics.json", metrics)
