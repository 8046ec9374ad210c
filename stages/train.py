"""Train one model on one split, by cross-entropy."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_training import store_model
from stages.common import device, params, run


def main(split: str, model: str) -> None:
    store_model(Matrix(params()), split, model, device())


if __name__ == "__main__":
    run("train", main)
