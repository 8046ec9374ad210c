"""Train a split's caption prior, for the systems that decode against it."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_training import store_prior
from stages.common import device, params, run


def main(split: str) -> None:
    store_prior(Matrix(params()), split, device())


if __name__ == "__main__":
    run("prior", main)
