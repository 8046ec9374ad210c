"""Score every system on one split."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_scores import store_scores
from stages.common import params, run


def main(split: str) -> None:
    store_scores(Matrix(params()), split)


if __name__ == "__main__":
    run("evaluate", main)
