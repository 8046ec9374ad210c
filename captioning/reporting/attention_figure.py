"""Draw an image, its prototypes and each word's attention, as in figure 5 of the RAC paper."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from captioning.reporting.plots import save

ACROSS = 8


def lit(
    picture: Image.Image, boxes: NDArray[np.floating], weights: NDArray[np.floating]
) -> NDArray[np.uint8]:
    """The picture, darkened where little attention falls."""
    pixels = np.asarray(picture, float)
    y, x = ((np.arange(size) + 0.5) / size for size in pixels.shape[:2])
    left, top, right, bottom = boxes.T[..., None]
    light = (weights[:, None] * ((top <= y) & (y < bottom))).T @ ((left <= x) & (x < right))
    shaded: NDArray[np.uint8] = (
        pixels * (0.2 + 0.8 * light / max(light.max(), 1e-9))[..., None]
    ).astype(np.uint8)
    return shaded


def _show(axes: Axes, picture: Image.Image | NDArray[np.uint8], title: str, note: str) -> None:
    axes.imshow(picture)
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_xlabel(note, fontsize=8, parse_math=False)


def draw_example(
    title: str,
    pictures: Sequence[tuple[Image.Image, str]],
    boxes: NDArray[np.floating],
    words: Sequence[tuple[str, NDArray[np.floating], str]],
    legend: str,
    path: Path,
) -> None:
    """`pictures` has the image, then its prototypes. `words` has (word, region weights, label)."""
    rows = -(-len(words) // ACROSS)
    figure = Figure((10, 3.7 + 1.65 * rows), layout="constrained")
    figure.suptitle(title, parse_math=False)
    figure.supxlabel(fill(legend, 140), fontsize=9, parse_math=False)
    halves = figure.add_gridspec(2, 1, height_ratios=[3.2, 1.65 * rows])
    above, below = (figure.add_subfigure(halves[row]) for row in (0, 1))
    for index, (picture, caption) in enumerate(pictures):
        axes = above.add_subplot(1, max(len(pictures), 4), index + 1)
        _show(
            axes,
            picture,
            f"prototype {index}" if index else "query",
            fill(caption, 36, max_lines=3),
        )
    for index, (word, weights, note) in enumerate(words, 1):
        _show(
            below.add_subplot(rows, ACROSS, index), lit(pictures[0][0], boxes, weights), word, note
        )
    save(figure, path, grid=None)
