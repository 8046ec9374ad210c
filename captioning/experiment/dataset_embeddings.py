"""A pretrained model's vectors for a workspace's images, if the profile uses one."""

from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.experiment.matrix import Matrix
from captioning.store.artifacts import mark_unused
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, SETTINGS, FeatureFiles


def store_embeddings(matrix: Matrix, files: FeatureFiles) -> None:
    if matrix.params["embed"]["backend"] == "none":
        mark_unused(files.embed)
        return
    # Only now, since they import torch.
    from captioning.base.devices import tune_process
    from captioning.vision.embedders import EmbedConfig, embed_from_regions, extract_embeddings

    tune_process()
    config, out = matrix.shared(EmbedConfig, "embed"), files.embed / "images.parquet"
    if embed_from_regions(config, RegionStore(files.regions), out):
        return
    images = read_images(DATASET)
    extract_embeddings(
        config,
        images.paths(matrix.shared(PrepareConfig, "prepare").root(DATASET)),
        images.digests,
        matrix.params["device"],
        out,
        [SETTINGS / "code/embed.json", files.settings / "embed.json"],
    )
