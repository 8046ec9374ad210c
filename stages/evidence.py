"""Train a split's evidence for words, for the systems that edit their captions."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.split_evidence import store_evidence
from stages.common import device, params, run


def main(split: str) -> None:
    store_evidence(Matrix(params()), split, device())


if __name__ == "__main__":
    run("evidence", main)
