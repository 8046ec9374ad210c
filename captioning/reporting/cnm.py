"""`cnm.md`: tables 1 to 4 and figures 1, 5 and 6 of the CNM paper, filled from this run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from captioning.decoding.trace import INITIAL, Trace
from captioning.evaluation.estimates import Bootstrap, Estimate
from captioning.evaluation.measures import mean
from captioning.reporting.markdown import page, points, table
from captioning.reporting.plots import plot_bars, plot_modules
from captioning.reporting.published import paper_page, paper_table
from captioning.reporting.results import columns_under
from captioning.reporting.run import Run
from captioning.reporting.traces import Tracer, can_trace, spaced

TRACED, SHOWN = 200, 3
GROUPS = {"adjectives": ("colour", "count", "size"), "initial": (INITIAL,)}

type Traces = Sequence[tuple[list[str], Trace]]


def module_traces(run: Run) -> Traces:
    split = run.first("standard")
    if not split or not can_trace(run, split, "modules"):
        return []
    tracer = Tracer(run, split, "modules")
    traces = [tracer(place) for place in spaced(len(tracer.images), TRACED)]
    return [(words, found) for words, found in traces if found.modules and len(words) > 1]


def attention_by_half(traces: Traces) -> dict[str, Estimate]:
    """The mean attention that each group of modules gets in the first and the second half of a caption."""
    bootstrap, estimates = Bootstrap(len(traces)), {}
    for group, names in GROUPS.items():
        weights = [
            sum((w for n, w in t.modules.items() if n in names), np.zeros(len(said)))
            for said, t in traces
        ]
        for index, half in enumerate(("early", "late")):
            values = [np.array_split(each, 2)[index].mean() for each in weights]
            estimates[f"attention/{group}/{half}"] = replace(bootstrap(mean(values)), one_seed=True)
    return estimates


def _counts(run: Run, out: Path) -> str:
    scored = run.results.get("standard", {})
    systems = {
        name: scored[name] for name in scored if name.startswith(("modules", "updown_greedy"))
    }
    columns = columns_under(systems, "words/")
    if not columns or len(systems) < 2:
        return ""
    rows = {
        name: {shown: s.estimates[m] for m, shown in columns.items()} for name, s in systems.items()
    }
    plot_bars(rows, list(columns.values()), "words in 100 captions", out)
    return page(
        "How many words of each kind a system says per 100 captions. The word lists come from the "
        "training captions. The paper's figure also shows a human vote, which this run does not have.",
        table(
            ["System", *columns.values()],
            ([name, *map(points, row.values())] for name, row in rows.items()),
        ),
        f"![Attribute words of each system](plots/{out.name})",
    ).rstrip()


def _attention(run: Run, traces: Traces, out: Path) -> str:
    if not traces:
        return ""
    plot_modules([(traces[i][0], traces[i][1].modules) for i in spaced(len(traces), SHOWN)], out)
    rows = [
        [
            ", ".join(names),
            *(
                points(run.estimate("standard", "modules", f"attention/{group}/{half}"))
                for half in ("early", "late")
            ),
        ]
        for group, names in GROUPS.items()
    ]
    return page(
        f"![Module attention at each word of evenly spaced captions](plots/{out.name})",
        "The percentage of attention that these modules get in each half of a caption, averaged over "
        f"{len(traces)} evenly spaced captions of `modules`.",
        table(["Modules", "First half", "Second half"], rows),
    ).rstrip()


def cnm_page(run: Run, traces: Traces, out: Path) -> str:
    plots = out / "plots"
    sections = {
        "Table 1 (results)": paper_table(run, "cnm_1", out),
        "Table 2 (results by category)": paper_table(run, "cnm_2", out),
        "Table 3 (ablations)": paper_table(run, "cnm_3", out),
        "Table 4 (ablations by category)": paper_table(run, "cnm_4", out),
        "Figure 5 (attribute words)": _counts(run, plots / "attribute_words.png"),
        "Figures 1 and 6 (module attention)": _attention(
            run, traces, plots / "module_attention.png"
        ),
    }
    intro = (
        "Tables are numbered as in Tian and Oh (2019), and use the standard split. Top-Down (UpDown) "
        "always learns its word vectors, even when CNM is given frozen pretrained ones."
    )
    return paper_page(run, "CNM", intro, sections)
