"""Train a split's visual-semantic embedding, and embed every image, if anything uses it."""

from captioning.experiment.split_vse import store_vse
from captioning.retrieval.vse import VseConfig
from stages.common import device, run, setting


def main(split: str) -> None:
    store_vse(split, setting(VseConfig, "vse"), setting(int, "seed"), device())


if __name__ == "__main__":
    run("vse", main)
