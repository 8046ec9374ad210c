"""The regions of a workspace's images: extracted, or imported."""

from captioning.base.devices import DeviceName, tune_process
from captioning.base.files import file_digest
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.store.layout import DATASET, DETECTOR, RESUME, SETTINGS, FeatureFiles
from captioning.vision.imported import import_regions
from captioning.vision.regions import RegionsConfig, extract_regions, with_geometry


def store_regions(
    config: RegionsConfig, prepare: PrepareConfig, device: DeviceName, files: FeatureFiles
) -> None:
    tune_process()
    images = read_images(DATASET)
    paths = images.paths(prepare.root(DATASET))
    if config.backend == "imported":
        finish = with_geometry if config.geometry else None
        made_from = [file_digest(SETTINGS / "code/regions.json"), images.files, images.digests]
        place = files.regions, config.shard_size, finish, RESUME / "regions", made_from
        import_regions(config.imported, images.ids, paths, *place)
        return
    inputs = [SETTINGS / "code/regions.json", files.settings / "regions.json", *DETECTOR.iterdir()]
    extract_regions(config, paths, images.digests, device, files.regions, inputs)
