"""Extract every image's region features."""

from captioning.datasets.location import PrepareConfig
from captioning.experiment.dataset_regions import store_regions
from captioning.store.layout import FeatureFiles
from captioning.vision.regions import RegionsConfig
from stages.common import params, run, setting


def main() -> None:
    config, prepare = setting(RegionsConfig, "regions"), setting(PrepareConfig, "prepare")
    store_regions(config, prepare, params()["device"], FeatureFiles())


if __name__ == "__main__":
    run("regions", main)
