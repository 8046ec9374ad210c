"""Embed every image with a pretrained model, if the profile uses one."""

from captioning.artifacts import mark_unused
from captioning.data.dataset import read_images
from captioning.data.location import PrepareConfig
from captioning.layout import DATASET, EMBED, RESUME, SETTINGS
from stages.common import params, run, setting


def main() -> None:
    if setting(str, "embed.backend") == "none":
        mark_unused(EMBED)
        return
    # Only now, since they import torch.
    from captioning.devices import keep_freed_memory
    from captioning.vision.embedders import EmbedConfig, extract_embeddings

    keep_freed_memory()
    images = read_images(DATASET)
    extract_embeddings(
        setting(EmbedConfig, "embed"),
        images.paths(setting(PrepareConfig, "prepare").root(DATASET)),
        images.digests,
        params()["device"],
        EMBED / "images.parquet",
        RESUME / "embed",
        [SETTINGS / "code/embed.json", SETTINGS / "embed.json"],
    )


if __name__ == "__main__":
    run("embed", main)
