"""Draw a variant's training images from its split. The test images stay."""

import numpy as np

from captioning.benchmark.split import Split, with_pairs
from captioning.datasets.dataset import read_picture_numbers
from captioning.store.layout import DATASET
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    split, rng = Split.read(stage.files.whole_split), np.random.default_rng(0)
    train, val = split.train, split.val
    if stage.settings["seen"]:
        train, val = with_pairs(split, rng)
        pictures = read_picture_numbers(DATASET)  # dealing the images out anew may part copies
        val = val[~np.isin(pictures[val], pictures[train])]
    # A smaller share is a part of each larger one.
    train = rng.permutation(train)[: max(2, round(len(train) * stage.settings["share"]))]
    Split(np.sort(train), np.sort(val), split.test, split.made_by).write(stage.files.split)


if __name__ == "__main__":
    run("sample", main)
