"""Write the captions of each system of one model."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_captions import store_captions
from stages.common import device, params, run


def main(split: str, model: str) -> None:
    store_captions(Matrix(params()), split, model, device())


if __name__ == "__main__":
    run("decode", main)
