"""Extract every image's region features."""

from captioning.data.dataset import read_images
from captioning.data.location import PrepareConfig
from captioning.devices import keep_freed_memory
from captioning.layout import DATASET, DETECTOR, REGIONS, RESUME, SETTINGS
from captioning.vision.imported import import_regions
from captioning.vision.regions import RegionsConfig, extract_regions, with_geometry
from stages.common import params, run, setting


def main() -> None:
    keep_freed_memory()
    images, device = read_images(DATASET), params()["device"]
    paths = images.paths(setting(PrepareConfig, "prepare").root(DATASET))
    config = setting(RegionsConfig, "regions")
    if config.backend == "imported":
        finish = with_geometry if config.geometry else None
        import_regions(config.imported, images.ids, paths, REGIONS, config.shard_size, finish)
        return
    inputs = [SETTINGS / "code/regions.json", SETTINGS / "regions.json", *DETECTOR.iterdir()]
    extract_regions(config, paths, images.digests, device, REGIONS, RESUME / "regions", inputs)


if __name__ == "__main__":
    run("regions", main)
