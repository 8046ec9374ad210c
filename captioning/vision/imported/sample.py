"""The quick check of `init` and `doctor`: every image has features, and a few of them are read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from captioning.store.features import WHOLE_IMAGE
from captioning.vision.imported.config import ImportedConfig
from captioning.vision.imported.sources import FeatureFiles, FeatureReader

SAMPLE = 16  # images


def check_features(
    config: ImportedConfig, ids: Sequence[str], pictures: Sequence[Path], needs_boxes: bool = False
) -> str:
    """Describe a sample. `ids` is empty for a data set that has yet to be downloaded."""
    files = FeatureFiles(config)
    sources = files.match(ids, pictures) if ids else files.every()
    # In the files' order, so that the sample has the last row, which a broken download cuts.
    order = {entry: place for place, entry in enumerate(files.entries.values())}
    sources.sort(key=lambda source: order[source.entry])
    read = FeatureReader(sources, needs_boxes and bool(ids))
    places = np.unique(np.linspace(0, len(sources) - 1, SAMPLE).round().astype(int))
    found = [read(sources[place]) for place in places]
    counts = [0 if regions.is_stand_in else len(regions.features) for regions in found]
    least, most = min(counts), max(counts)
    text = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    text += f" region{'' if text == '1' else 's'} of {read.width:,} values"
    if ids:
        has_boxes = any((regions.boxes != WHOLE_IMAGE).any() for regions in found)
        text += f", {'with' if has_boxes else 'without'} boxes, in a sample of {len(found)}; "
        text += f"all {len(ids):,} images have features"
    else:
        text += f" in a sample of {len(found)} of {len(sources):,} images; the regions stage will "
        text += "check that they cover the data set"
    return text
