"""Extract or import every image's region features."""

from captioning.base.devices import tune_process
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.store.layout import DATASET, DETECTOR, features_folder
from captioning.vision.extractors.base import Importer
from captioning.vision.extractors.registry import RegionsConfig
from captioning.vision.regions import extract_regions, with_geometry
from stages.common import Context, run


def main(stage: Context, features: str) -> None:
    tune_process()
    config, images = stage.setting(RegionsConfig, "regions"), read_images(DATASET)
    paths = images.paths(stage.setting(PrepareConfig, "prepare").root(DATASET))
    out = features_folder(features) / "regions"
    if isinstance(part := config.part, Importer):
        geometry = with_geometry if config.geometry else None
        resume = stage.resume_folder, stage.resume_key(DATASET / "images.parquet")
        part.write_store(images.ids, paths, out, config.shard_size, geometry, *resume)
    else:
        detector = DETECTOR.glob("*") if "detector" in part.helpers else ()
        recipe = [stage.settings_file, *detector]  # these files are part of the cache's key
        extract_regions(config, paths, images.digests, stage.device_name, out, recipe)


if __name__ == "__main__":
    run("regions", main)
