"""Extract the regions and embeddings of the variants that have their own."""

from captioning.experiment.dataset_features import store_features
from stages.common import params, run


def main() -> None:
    store_features(params())


if __name__ == "__main__":
    run("features", main)
