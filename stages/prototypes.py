"""Choose each image's prototypes, for a model that reads them."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_images import SplitImages
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.store.layout import SplitFiles
from stages.common import device, params, run


def main(split: str, model: str) -> None:
    matrix, out = Matrix(params()), SplitFiles(split).prototypes(model)
    config = matrix.setting(PrototypesConfig, "prototypes", model)
    SplitImages(split).store_prototypes(config, matrix.seed, device(), out)


if __name__ == "__main__":
    run("prototypes", main)
