"""A region extractor of your own: a colour histogram for each cell of a grid.

    regions:
      backend: examples.colour_grid:ColourGrid
      options: {cells: 3, bins: 4}

It needs no weights, no GPU and no torch.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

import captioning

CELL_PIXELS = 16  # on each side, after resizing


@dataclass(frozen=True)
class ColourOptions:
    cells: int = 3  # on each side of the grid
    bins: int = 4  # for each of red, green and blue

    def __post_init__(self) -> None:
        if min(self.cells, self.bins) < 1:
            raise ValueError("cells and bins must be at least 1")


class ColourGrid(captioning.Extractor[ColourOptions]):
    Options = ColourOptions
    title = "colour histograms"
    needs = ("pictures",)
    closed = True  # nothing in it was trained on text

    def prepare(self, image: Image.Image) -> np.ndarray:
        """Return each pixel's colour bin, as an array [cells × cells, pixels of a cell]."""
        cells, bins = self.options.cells, self.options.bins
        pixels = np.asarray(image.resize((cells * CELL_PIXELS,) * 2), np.int64)
        colours = (pixels * bins // 256) @ [bins**2, bins, 1]
        by_cell = colours.reshape(cells, CELL_PIXELS, cells, CELL_PIXELS).swapaxes(1, 2)
        return np.reshape(by_cell, (cells**2, -1))

    def __call__(self, images: list[np.ndarray]) -> list[captioning.Regions]:
        cells, width = self.options.cells, self.options.bins**3
        boxes = np.array([(x, y, x + 1, y + 1) for y, x in np.ndindex(cells, cells)]) / cells
        no_class = np.full(len(boxes), -1)
        counts = ([np.bincount(cell, minlength=width) for cell in image] for image in images)
        return [captioning.Regions(np.sqrt(each) / CELL_PIXELS, boxes, no_class) for each in counts]
