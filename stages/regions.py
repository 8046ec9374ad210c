"""Extract every image's region features."""

from captioning.data.dataset import read_images
from captioning.data.location import PrepareConfig
from captioning.layout import DATASET, DETECTOR, REGIONS, RESUME, SETTINGS
from captioning.vision.regions import RegionsConfig, extract_regions
from stages.common import device, run, setting


def main() -> None:
    images = read_images(DATASET)
    paths = images.paths(setting(PrepareConfig, "prepare").root(DATASET))
    config = setting(RegionsConfig, "regions")
    weights = [SETTINGS / "regions.json", *DETECTOR.iterdir()]
    extract_regions(config, paths, images.digests, device(), REGIONS, RESUME / "regions", weights)


if __name__ == "__main__":
    run("regions", main)
