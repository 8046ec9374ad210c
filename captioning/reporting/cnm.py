"""CNM's tables 1 to 4, and figures 1, 5 and 6."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from captioning.decoding.trace import INITIAL, Trace
from captioning.evaluation.estimates import Bootstrap, Estimate, mean
from captioning.reporting.markdown import page, points, table
from captioning.reporting.plots import plot_bars, plot_modules
from captioning.reporting.published import NOT_RUN, paper_table, preface
from captioning.reporting.results import columns_under
from captioning.reporting.run import Run
from captioning.reporting.traces import Tracer, can_trace, spaced
from captioning.reporting.wording import warning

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


def _counts(run: Run, out: Path) -> Iterator[str]:
    scored = run.results.get("standard", {})
    systems = {
        name: scored[name] for name in scored if name.startswith(("modules", "updown_greedy"))
    }
    columns = columns_under(systems, "words/")
    if not columns:
        yield NOT_RUN
        return
    rows = {
        name: {shown: s.estimates[m] for m, shown in columns.items()} for name, s in systems.items()
    }
    yield "Words of each list in 100 captions. The lists come from the training captions."
    yield table(
        ["System", *columns.values()],
        ([name, *map(points, row.values())] for name, row in rows.items()),
    )
    plot_bars(rows, list(columns.values()), "words in 100 captions", out)
    yield f"![Attribute words of each system](plots/{out.name})"


def _attention(run: Run, traces: Traces, out: Path) -> Iterator[str]:
    if not traces:
        yield NOT_RUN
        return
    plot_modules([(traces[i][0], traces[i][1].modules) for i in spaced(len(traces), SHOWN)], out)
    yield f"![Module attention at each word of evenly spaced captions](plots/{out.name})"
    yield f"The mean attention, in percent, over {len(traces)} evenly spaced captions of `modules`."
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
    yield table(["Modules", "First half", "Second half"], rows)


def cnm_page(run: Run, traces: Traces, out: Path) -> str:
    plots = out / "plots"
    return page(
        f"# CNM's tables: {run.params['profile']}",
        warning(run),
        f"Numbered as in Tian and Oh (2019), on the standard split. {preface(run)}",
        "The Top-Down row learns its word vectors, also where the modules' are given and frozen.",
        "## Table 1: results",
        paper_table(run, "cnm_1", out),
        "## Table 2: by category",
        paper_table(run, "cnm_2", out),
        "## Table 3: ablations",
        paper_table(run, "cnm_3", out),
        "## Table 4: ablations by category",
        paper_table(run, "cnm_4", out),
        "## Figure 5: attribute words",
        *_counts(run, plots / "attribute_words.png"),
        "The figure's other half is a vote among people. None has been held.",
        "## Figures 1 and 6: module attention over time",
        *_attention(run, traces, plots / "module_attention.png"),
    )
