"""Choose the images on which a guess at a held-out pair would show."""

import numpy as np

from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions, read_lists
from captioning.evaluation.controls import control_images
from captioning.experiment.split_nouns import write_nouns
from captioning.language.parsers import ParseConfig
from captioning.store.layout import DATASET
from stages.common import run, setting


def main(split: str) -> None:
    config, captions = setting(SplitConfig, f"splits.{split}"), read_captions(DATASET)
    side = np.flatnonzero(read_lists(DATASET)[1] != "train") if config.kind == "common" else ()
    references = {int(image): captions.of(int(image)) for image in side}
    parse = setting(ParseConfig, "parse")
    chosen = control_images(references, config.held_out(), parse) if references else []
    write_nouns(split, np.array(chosen, np.int64))


if __name__ == "__main__":
    run("nouns", main)
