"""The report's plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from captioning.base.files import atomic
from captioning.evaluation.estimates import Estimate
from captioning.reporting.rows import ReportRow
from captioning.reporting.run import Run
from captioning.reporting.tables import label
from captioning.reporting.wording import HEADLINE

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
LINES = ("-", "--", ":")
MARKERS = "os^Dv"
MOST_PANELS = 7
# The legend's label for each kind of row, and its colour.
MARKS = {"closed": COLOURS[0], "open": COLOURS[1], "unknown": COLOURS[3], "reference": "0.45"}
# Metadata is left out, so that the same plot always has the same bytes.
UNSTAMPED: dict[str, Any] = {
    ".png": {"Software": None},
    ".pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
}


def save(figure: Figure, path: Path, grid: Literal["x", "y"] | None = "y") -> None:
    handles: dict[str, Artist] = {}
    for axes in figure.axes if grid else ():
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis=grid or "y", color="0.9")
        axes.set_axisbelow(True)
        drawn, names = axes.get_legend_handles_labels()
        handles |= zip(names, drawn, strict=True)
    if handles:
        columns = min(len(handles), 4)
        figure.legend(
            handles.values(), handles, loc="outside upper center", ncols=columns, frameon=False
        )
    for file in (path, path.with_suffix(".pdf")) if path.suffix == ".png" else (path,):
        # TrueType, since publishers refuse the default Type 3 fonts.
        with atomic(file) as scratch, rc_context({"pdf.fonttype": 42}):
            plain = UNSTAMPED.get(file.suffix)
            figure.savefig(scratch, format=file.suffix[1:], dpi=110, metadata=plain)
        figure.set_layout_engine("none")  # layout is slow, and the PDF can reuse the PNG's


def plot_bars(
    series: Mapping[str, Mapping[str, Estimate]], groups: Sequence[str], unit: str, path: Path
) -> None:
    figure = Figure((8, 3.4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(series)
    for index, (name, estimates) in enumerate(series.items()):
        x = np.array([groups.index(group) for group in estimates]) - 0.4 + (index + 0.5) * width
        heights = [100 * estimate.value for estimate in estimates.values()]
        axes.bar(x, heights, width, label=name, color=COLOURS[index % len(COLOURS)])
        low, high = 100 * np.array([estimate.interval for estimate in estimates.values()]).T
        axes.vlines(x, low, high, color="0.2", linewidth=1)
    axes.set_xticks(range(len(groups)), groups)
    axes.set_ylabel(f"{unit} (95% interval)")
    save(figure, path)


def _mark(row: ReportRow) -> str:
    return "reference" if row.role == "scale" else row.mark


def _panels(
    run: Run, kind: str, rows: Sequence[ReportRow], metrics: Mapping[str, str], each: float
) -> Figure:
    """A panel for each metric, under its title, with a dot and an interval for each row."""
    figure = Figure((2.8 + each * len(metrics), 1.1 + 0.22 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, (metric, title) in zip(panels, metrics.items(), strict=True):
        for mark, colour in MARKS.items():
            found = {
                place: estimate
                for place, row in enumerate(rows)
                if _mark(row) == mark and (estimate := run.estimate(kind, row.key, metric))
            }
            if found:
                ends = 100 * np.array([estimate.interval for estimate in found.values()]).T
                axes.hlines(list(found), *ends, color=colour, linewidth=1.5)
                values = [100 * estimate.value for estimate in found.values()]
                axes.plot(values, list(found), "o", color=colour, label=mark)
        axes.set_title(title, fontsize=10, parse_math=False)
    names = [row.name for row in rows]
    panels[0].set_yticks(range(len(rows)), names, parse_math=False)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure


def plot_headline(
    run: Run, kind: str, rows: Sequence[ReportRow], metrics: list[str], path: Path
) -> None:
    scored = run.results[kind][rows[0].key].estimates
    titles = {m: f"{label(m)} (95% interval)" for m in metrics if m in scored or m == metrics[0]}
    save(_panels(run, kind, rows, titles, 5.6 / len(titles)), path, grid="x")


def plot_recall(run: Run, kind: str, path: Path) -> None:
    """Plot mean net recall, and each pair's net recall if there are few pairs."""
    pairs = run.results[kind][run.baseline(kind).key].pairs
    titles = {HEADLINE: "mean"}
    if len(pairs) < MOST_PANELS:
        titles |= {f"{HEADLINE}/pair/{pair}": pair for pair in pairs}
    rows = [row for row in run.rows[kind].values() if not (row.is_ablation or row.sample)]
    figure = _panels(run, kind, rows, titles, max(1.25, 4 / len(titles)))
    for axes in figure.axes[2:]:  # the mean keeps its own axis, as pairs' intervals are wider
        axes.sharex(figure.axes[1])
        axes.autoscale(axis="x")
    figure.supxlabel(f"{label(HEADLINE)} (95% interval)", fontsize=10)
    save(figure, path, grid="x")


def _cross(
    axes: Axes, x: Estimate | None, y: Estimate | None, shape: str, colour: str, name: str
) -> None:
    if x and y:
        faint: dict[str, Any] = {"color": colour, "alpha": 0.3, "linewidth": 1}
        axes.vlines(100 * x.value, *100 * np.array(y.interval), **faint)
        axes.hlines(100 * y.value, *100 * np.array(x.interval), **faint)
        axes.plot(100 * x.value, 100 * y.value, shape, color=colour, label=name)


def plot_trade(run: Run, rows: Sequence[ReportRow], path: Path) -> None:
    figure = Figure((10, 4 + 0.06 * len(rows)), layout="constrained")
    sides = ((run.alarms("common", run.top)[0], run.recall), ("CIDEr", HEADLINE))
    for axes, metrics in zip(figure.subplots(1, 2), sides, strict=True):
        for index, row in enumerate(rows):
            x, y = (run.estimate("common", row.key, metric) for metric in metrics)
            shape, colour = divmod(index, len(COLOURS))
            _cross(axes, x, y, MARKERS[shape % len(MARKERS)], COLOURS[colour], row.name)
        axes.set(xlabel=label(metrics[0]), ylabel=f"{label(metrics[1])} (95% intervals)")
    save(figure, path)


def plot_thresholds(
    run: Run, kind: str, thresholds: Mapping[str, float], people: Estimate | None, path: Path
) -> None:
    """Plot net recall against CIDEr. People are drawn as a line, since their CIDEr is far higher."""
    figure = Figure((7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    points = {
        key: [scores.estimates[metric] for metric in ("CIDEr", HEADLINE)]
        for key, scores in run.results[kind].items()
    }
    line = [[100 * each.value for each in points[key]] for key in thresholds]
    axes.plot(*np.transpose(line), color=COLOURS[0])
    for (x, y), (key, threshold) in zip(line, thresholds.items(), strict=True):
        across, up = points.pop(key)
        _cross(axes, across, up, MARKERS[0], COLOURS[0], "Composer-first, by threshold")
        axes.annotate(f"{threshold:g}", (x, y), (5, 5), textcoords="offset points", fontsize=9)
    for index, (key, (across, up)) in enumerate(points.items(), 1):
        _cross(axes, across, up, MARKERS[index], COLOURS[index], run.rows[kind][key].name)
    if people:
        axes.axhline(100 * people.value, color=MARKS["reference"], linestyle="--", label="People")
    axes.set(xlabel="CIDEr", ylabel=f"{label(HEADLINE)} (95% intervals)")
    save(figure, path)


def plot_steps(
    run: Run, kind: str, curves: Mapping[str, Mapping[str, int]], metrics: list[str], path: Path
) -> None:
    """Plot each metric against training steps, with a line for each model."""
    figure = Figure((3.4 * len(metrics), 3.4), layout="constrained")
    panels = figure.subplots(1, len(metrics), squeeze=False)[0]
    for axes, metric in zip(panels, metrics, strict=True):
        for index, (name, steps) in enumerate(curves.items()):
            found = {n: e for key, n in steps.items() if (e := run.estimate(kind, key, metric))}
            colour, values = COLOURS[index % len(COLOURS)], [100 * e.value for e in found.values()]
            axes.plot(list(found), values, "o-", color=colour, label=name)
            for step, estimate in found.items():
                axes.vlines(step, *100 * np.array(estimate.interval), color=colour, alpha=0.3)
        axes.set(xlabel="steps of training", ylabel=f"{label(metric)} (95% interval)")
    save(figure, path)


def plot_curves(run: Run, path: Path) -> None:
    """Plot validation CIDEr and loss by epoch. Self-critical epochs come last, as crosses."""
    figure = Figure((max(7, min(3.2 * len(run.splits), 16)), 5.4), layout="constrained")
    grid = figure.subplots(2, len(run.splits), sharex="col", sharey="row", squeeze=False)
    for (top, bottom), split in zip(grid.T, run.splits, strict=True):
        for name, model in split.models.items():
            line, colour = divmod(list(run.matrix.models).index(name), len(COLOURS))
            style = {"color": COLOURS[colour], "linestyle": LINES[line % len(LINES)]}
            history = model["training"]["history"]
            epochs = [record["epoch"] for record in history]
            top.plot(epochs, [100 * r["CIDEr"] for r in history], marker=".", label=name, **style)
            bottom.plot(epochs, [r["loss"] for r in history], marker=".", **style)
            if name in split.self_critical:
                later = split.self_critical[name]["training"]["history"]
                epochs = [len(history) + record["epoch"] for record in later]
                top.plot(epochs, [100 * r["CIDEr"] for r in later], marker="x", **style)
        top.set_title(split.name)
        bottom.set_xlabel("epoch")
        bottom.set_yscale("log")
        bottom.yaxis.set_major_formatter("{x:g}")
        bottom.yaxis.set_minor_formatter("{x:g}")
        bottom.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    grid[0, 0].set_ylabel("validation CIDEr")
    grid[1, 0].set_ylabel("training loss, with all its terms")
    save(figure, path)


def plot_modules(
    captions: Sequence[tuple[Sequence[str], Mapping[str, ArrayLike]]], path: Path
) -> None:
    figure = Figure((8, 0.7 + 1.8 * len(captions)), layout="constrained")
    for axes, (words, modules) in zip(
        figure.subplots(len(captions), squeeze=False)[:, 0], captions, strict=True
    ):
        for index, (name, weights) in enumerate(modules.items()):
            axes.plot(weights, ".-", label=name, color=COLOURS[index % len(COLOURS)])
        axes.set_xticks(range(len(words)), words, fontsize=9, rotation=30 * (len(words) > 12))
        axes.set(ylim=(-0.03, 1.03), ylabel="attention")
    save(figure, path)
