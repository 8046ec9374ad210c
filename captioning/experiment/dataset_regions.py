"""The regions of a workspace's images: extracted, or imported."""

from captioning.base.devices import DeviceName, tune_process
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.store.layout import DATASET, DETECTOR, REGIONS, SETTINGS
from captioning.vision.imported import import_regions
from captioning.vision.regions import RegionsConfig, extract_regions, with_geometry


def store_regions(config: RegionsConfig, prepare: PrepareConfig, device: DeviceName) -> None:
    tune_process()
    images = read_images(DATASET)
    paths = images.paths(prepare.root(DATASET))
    if config.backend == "imported":
        finish = with_geometry if config.geometry else None
        import_regions(config.imported, images.ids, paths, REGIONS, config.shard_size, finish)
        return
    inputs = [SETTINGS / "code/regions.json", SETTINGS / "regions.json", *DETECTOR.iterdir()]
    extract_regions(config, paths, images.digests, device, REGIONS, inputs)
