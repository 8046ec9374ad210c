"""`reports/<profile>/`: the finding first, then tables, plots, and what produced them."""

from captioning.base.files import write_json, write_text
from captioning.experiment.params import ReportConfig
from captioning.reporting.claims import claims_page
from captioning.reporting.cnm import attention_by_half, cnm_page, module_traces
from captioning.reporting.gallery import write_gallery
from captioning.reporting.markdown import page, table
from captioning.reporting.parts import parts_page
from captioning.reporting.plots import plot_curves, plot_recall, plot_trade
from captioning.reporting.provenance import provenance, time_page
from captioning.reporting.rac import rac_page
from captioning.reporting.results import TITLES, breakdowns, findings, score_tables
from captioning.reporting.run import Run
from captioning.store.layout import REPORTS
from captioning.systems.config import SystemConfig
from captioning.systems.rerankers.base import reranker

SMOKE_TEST = (
    "**This is a smoke test.** It shows that every stage runs and that the models learn. Its scenes "
    "and captions are generated, so its figures say nothing about either paper."
)


PAGES = (
    "[The papers' claims](claims.md) · [RAC's tables](rac.md) · [CNM's tables](cnm.md) · "
    "[checks of the models' parts](parts.md) · [hardware and time](time.md). A run also writes "
    "`gallery/README.md`, which git ignores."
)


def _decoding(system: SystemConfig) -> str:
    plan = system.plan and (
        f"{system.plan.plans} plans, pair weight {system.plan.pair_weight:g}"
        + ", a plan first" * system.plan.lead
    )
    prior = system.prior_weight and f"against the prior, λ {system.prior_weight:g}"
    other = system.search if system.search not in ("beam", "composer") else None
    return "; ".join(part for part in (other, plan, prior) if part) or "plain"


def _systems(run: Run, kind: str) -> str:
    rows = [
        [
            name,
            model + ", self-critical" * system.self_critical,
            _decoding(system),
            reranker(system.rerank).title if system.rerank else "none",
            system.beam,
        ]
        for name, (model, system) in run.systems(kind).items()
    ]
    return table(["System", "Model", "Search", "Re-ranker", "Beam"], rows, labels=4)


def write_report(run: Run, config: ReportConfig) -> None:
    out = REPORTS / run.params["profile"]
    (out / "plots").mkdir(parents=True, exist_ok=True)
    warning = SMOKE_TEST if run.dataset == "scenes" else ""
    blocks = [
        f"# Report: {run.params['profile']}",
        warning,
        findings(run),
        PAGES,
        f"Scores are times 100, on the {'validation' if run.part == 'val' else 'test'} images. Brackets "
        "hold 95% bootstrap intervals over images. Differences are paired, and a system is called better "
        "or worse only where that interval excludes zero. Each model was trained once, so the intervals "
        "leave out the variation between seeds.",
    ]
    for kind, systems in run.results.items():
        first = next(iter(systems.values()))
        groups = sum(split.kind == kind for split in run.splits)
        size = f"{first.images:,} images" + (
            f"; the mean of {groups} groups." if groups > 1 else "."
        )
        blocks += [f"## {TITLES[kind]}", size, _systems(run, kind), *score_tables(systems)]
        if run.recall in first.estimates:
            plot_recall(run, kind, out / f"plots/{kind}.png")
            blocks += [
                f"![{run.recall} of each system](plots/{kind}.png)",
                *breakdowns(run, systems),
            ]
        if kind == "common" and {run.recall, run.false_alarms, "CIDEr"} <= first.estimates.keys():
            plot_trade(run, out / "plots/trade.png")
            blocks.append("![Recall against false alarms, and against CIDEr](plots/trade.png)")
    plot_curves(run, out / "plots/training.png")
    blocks += [
        "## Training",
        "![Validation CIDEr and training loss by epoch](plots/training.png)",
        "## What produced this",
        *provenance(run),
    ]
    if traces := module_traces(run):
        run.results["standard"]["modules"].estimates.update(attention_by_half(traces))
    pages = {
        "README.md": page(*blocks),
        "claims.md": claims_page(run, warning),
        "rac.md": rac_page(run, warning, out / "plots"),
        "cnm.md": cnm_page(run, warning, traces, out / "plots"),
        "parts.md": parts_page(run),
        "time.md": time_page(run),
    }
    for name, text in pages.items():
        write_text(out / name, text)
    write_gallery(run, config.gallery, out / "gallery")
    metrics = {
        kind: {n: s.headline for n, s in systems.items()} for kind, systems in run.results.items()
    }
    write_json(out / "metrics.json", metrics)
