"""Train a model further, from its cross-entropy checkpoint, with CIDEr-D as the reward."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_training import store_self_critical
from stages.common import device, params, run


def main(split: str, model: str) -> None:
    store_self_critical(Matrix(params()), split, model, device())


if __name__ == "__main__":
    run("self_critical", main)
