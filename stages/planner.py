"""Train a split's planner, for the systems that plan their captions."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_planner import store_planner
from stages.common import device, params, run


def main(split: str) -> None:
    store_planner(Matrix(params()), split, device())


if __name__ == "__main__":
    run("planner", main)
