"""A pretrained model's vectors for a workspace's images, if the profile uses one."""

from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.experiment.matrix import Matrix
from captioning.store.artifacts import mark_unused
from captioning.store.layout import DATASET, EMBED, SETTINGS


def store_embeddings(matrix: Matrix) -> None:
    if matrix.params["embed"]["backend"] == "none":
        mark_unused(EMBED)
        return
    # Only now, since they import torch.
    from captioning.base.devices import tune_process
    from captioning.vision.embedders import EmbedConfig, extract_embeddings

    tune_process()
    images = read_images(DATASET)
    extract_embeddings(
        matrix.shared(EmbedConfig, "embed"),
        images.paths(matrix.shared(PrepareConfig, "prepare").root(DATASET)),
        images.digests,
        matrix.params["device"],
        EMBED / "images.parquet",
        [SETTINGS / "code/embed.json", SETTINGS / "embed.json"],
    )
