"""Choose the prototypes of each training and validation image, for a model that reads them."""

import numpy as np

from captioning.batches.chosen import write_prototypes
from captioning.benchmark.split import Split
from captioning.experiment.loading import StoredImages
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.systems.collection import choose_prototypes
from stages.common import Context, run


def main(stage: Context, condition: str, model: str) -> None:
    split, config = Split.read(stage.files.training), stage.setting(PrototypesConfig, "prototypes")
    collection, images = StoredImages(stage.files, split.train), np.r_[split.train, split.val]
    chosen = choose_prototypes(collection, images, config, stage.seed, stage.device())
    write_prototypes(stage.files.prototypes(model), chosen, config.made_by())


if __name__ == "__main__":
    run("prototypes", main)
