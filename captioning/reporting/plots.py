"""The report's plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from captioning.evaluation.estimates import Estimate
from captioning.reporting.run import Run

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
        axes.set_axisbelow(True)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
    )
    figure.savefig(path, dpi=110, metadata={"Software": None})


def _bars(axes: Axes, groups: Sequence[str], systems: Mapping[str, Sequence[Estimate]]) -> None:
    width = 0.8 / len(systems)
    for index, (name, estimates) in enumerate(systems.items()):
        x = np.arange(len(groups)) - 0.4 + (index + 0.5) * width
        colour = COLOURS[index % len(COLOURS)]
        axes.bar(x, [100 * e.value for e in estimates], width, label=name, color=colour)
        low, high = 100 * np.array([e.interval for e in estimates]).T
        axes.vlines(x, low, high, color="0.2", linewidth=1)
    axes.set_xticks(range(len(groups)), groups, rotation=60 if len(groups) > 8 else 0)
    axes.set_ylim(bottom=0)


def plot_metric(run: Run, kind: str, metric: str, path: Path) -> None:
    """The metric for each pair or concept of a kind of split, and its mean."""
    systems = run.results[kind]
    first = next(iter(systems.values()))
    names = {pair: f"{metric}/pair/{pair}" for pair in first.pairs} | {"mean": metric}
    names = {label: name for label, name in names.items() if name in first.estimates}
    figure = Figure((8, 3.4), layout="constrained")
    axes = figure.subplots()
    _bars(
        axes, list(names), {k: [s.estimates[n] for n in names.values()] for k, s in systems.items()}
    )
    axes.set_ylabel(f"{metric}, % (95% interval)")
    _save(figure, path)


def plot_curves(run: Run, path: Path) -> None:
    figure = Figure((max(6, min(3.2 * len(run.splits), 14)), 4.8), layout="constrained")
    grid = figure.subplots(2, len(run.splits), sharex=True, sharey="row", squeeze=False)
    for (top, bottom), split in zip(grid.T, run.splits, strict=True):
        for index, (name, model) in enumerate(split.models.items()):
            history, colour = model["training"]["history"], COLOURS[index % len(COLOURS)]
            epochs = [record["epoch"] for record in history]
            top.plot(epochs, [100 * r["CIDEr"] for r in history], ".-", label=name, color=colour)
            bottom.plot(epochs, [r["loss"] for r in history], ".-", color=colour)
        top.set_title(split.name)
        bottom.set_xlabel("epoch")
        bottom.xaxis.set_major_locator(MaxNLocator(integer=True))
    grid[0, 0].set_ylabel("validation CIDEr")
    grid[1, 0].set_ylabel("training loss")
    _save(figure, path)
