"""Embed every image with a pretrained model."""

from captioning.base.devices import tune_process
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.embeddings import embed_from_regions, extract_embeddings
from stages.common import Context, run


def main(stage: Context, features: str) -> None:
    tune_process()
    config, out = stage.setting(EmbedConfig, "embed"), stage.files.embed / "images.parquet"
    if not embed_from_regions(config, RegionStore(stage.files.regions), out):
        images = read_images(DATASET)
        paths = images.paths(stage.setting(PrepareConfig, "prepare").root(DATASET))
        extract_embeddings(
            config, paths, images.digests, stage.device_name, out, [stage.settings_file]
        )


if __name__ == "__main__":
    run("embed", main)
