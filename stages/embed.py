"""Embed every image with a pretrained model, if the profile uses one."""

from captioning.experiment.dataset_embeddings import store_embeddings
from captioning.experiment.matrix import Matrix
from captioning.store.layout import FeatureFiles
from stages.common import params, run


def main() -> None:
    store_embeddings(Matrix(params()), FeatureFiles())


if __name__ == "__main__":
    run("embed", main)
