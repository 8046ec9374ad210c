"""The report's plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from captioning.base.files import atomic
from captioning.evaluation.estimates import Estimate
from captioning.reporting.run import Run

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
LINES = ("-", "--", ":")
MARKERS = "os^Dv"
MOST_PANELS = 7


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
    with atomic(path) as scratch:
        plain = {"Software": None} if path.suffix == ".png" else None
        figure.savefig(scratch, format=path.suffix[1:], dpi=110, metadata=plain)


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


def plot_recall(run: Run, kind: str, path: Path) -> None:
    """The mean over targets, and each target if they are few."""
    systems = run.results[kind]
    first = next(iter(systems.values()))
    names = {"mean": run.recall} | {pair: f"{run.recall}/pair/{pair}" for pair in first.pairs}
    names = {title: name for title, name in names.items() if name in first.estimates}
    names = names if len(names) <= MOST_PANELS else {"mean": run.recall}
    figure = Figure(
        (max(6, 1.6 + 1.3 * len(names)), 1.2 + 0.26 * len(systems)), layout="constrained"
    )
    panels = figure.subplots(1, len(names), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, name) in zip(panels, names.items(), strict=True):
        estimates = [scores.estimates[name] for scores in systems.values()]
        axes.barh(list(systems), [100 * e.value for e in estimates], color=COLOURS[title != "mean"])
        axes.hlines(
            range(len(systems)),
            *100 * np.array([e.interval for e in estimates]).T,
            color="0.2",
            linewidth=1,
        )
        axes.set_title(title, fontsize=10)
    panels[0].set_xlim(0, max(panels[0].get_xlim()[1], 10))
    panels[0].invert_yaxis()
    figure.supxlabel(f"{run.recall}, % (95% interval)", fontsize=10)
    save(figure, path, grid="x")


def plot_trade(run: Run, path: Path) -> None:
    figure = Figure((9, 4 + 0.06 * len(run.results["common"])), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, metric in zip(panels, (run.false_alarms, "CIDEr"), strict=True):
        for index, (name, scores) in enumerate(run.results["common"].items()):
            x, y = scores.estimates[metric], scores.estimates[run.recall]
            shape, colour = divmod(index, len(COLOURS))
            faint: dict[str, Any] = {"color": COLOURS[colour], "alpha": 0.3, "linewidth": 1}
            axes.vlines(100 * x.value, *100 * np.array(y.interval), **faint)
            axes.hlines(100 * y.value, *100 * np.array(x.interval), **faint)
            axes.plot(
                100 * x.value,
                100 * y.value,
                MARKERS[shape % len(MARKERS)],
                color=COLOURS[colour],
                label=name,
            )
    panels[0].set(xlabel="false alarms, %", ylabel=f"{run.recall}, % (95% intervals)")
    panels[1].set_xlabel("CIDEr of the top caption")
    save(figure, path)


def plot_curves(run: Run, path: Path) -> None:
    """Self-critical epochs follow a model's others, as crosses."""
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
        bottom.xaxis.set_major_locator(MaxNLocator(integer=True))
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
