"""Choose the images on which a guess at a held-out pair would show: those with one of its words."""

import numpy as np

from captioning.benchmark.split import Split
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions, read_lists
from captioning.evaluation.controls import ControlSample, control_images
from captioning.experiment.controls import write_controls
from captioning.language.parsers import ParseConfig
from captioning.store.layout import DATASET
from stages.common import Context, run


def main(stage: Context, split: str) -> None:
    captions, parts = read_captions(DATASET), Split.read(stage.files.split)
    test_pool = np.flatnonzero(read_lists(DATASET)[1] != "train")
    references = {int(image): captions.of(int(image)) for image in test_pool}
    config, parse = stage.setting(SplitConfig, "split"), stage.setting(ParseConfig, "parse")
    pairs, sample = config.held_out(), ControlSample(config.controls)
    chosen = np.array(
        control_images(references, pairs, parse, sample=sample) if references else [], np.int64
    )
    write_controls(stage.files, np.setdiff1d(chosen, np.r_[parts.train, parts.val, parts.test]))


if __name__ == "__main__":
    run("nouns", main)
