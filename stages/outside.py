"""Gather the captions of the systems that were trained elsewhere."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_outside import store_outside
from stages.common import params, run


def main(split: str) -> None:
    store_outside(Matrix(params()), split)


if __name__ == "__main__":
    run("outside", main)
