"""Extract or import every image's region features."""

from captioning.base.devices import tune_process
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.store.layout import DATASET, DETECTOR, features_folder
from captioning.vision.imported import import_regions
from captioning.vision.regions import RegionsConfig, extract_regions, with_geometry
from stages.common import Context, run


def main(stage: Context, features: str) -> None:
    tune_process()
    config, images = stage.setting(RegionsConfig, "regions"), read_images(DATASET)
    paths = images.paths(stage.setting(PrepareConfig, "prepare").root(DATASET))
    out = features_folder(features) / "regions"
    if config.backend == "imported":
        geometry = with_geometry if config.geometry else None
        resume = stage.resume_folder, stage.resume_key(DATASET / "images.parquet")
        import_regions(
            config.imported, images.ids, paths, out, config.shard_size, geometry, *resume
        )
    else:
        detector = DETECTOR.glob("*") if config.backend == "detectron2" else ()
        recipe = [stage.settings_file, *detector]  # which names the pictures' place in the cache
        extract_regions(config, paths, images.digests, stage.device_name, out, recipe)


if __name__ == "__main__":
    run("regions", main)
