"""Embed every image with a pretrained model, if the profile uses one."""

from dataclasses import asdict

from captioning.artifacts import mark_unused
from captioning.data.dataset import read_images
from captioning.data.embeddings import write_embeddings
from captioning.data.location import PrepareConfig
from captioning.layout import DATASET, EMBED
from captioning.vision.embedders import EmbedConfig, embed_images
from stages.common import device, run, setting


def main() -> None:
    config = setting(EmbedConfig, "embed")
    if config.backend == "none":
        mark_unused(EMBED)
    else:
        paths = read_images(DATASET).paths(setting(PrepareConfig, "prepare").root(DATASET))
        made_by = {"backend": config.backend, **asdict(config)[config.backend]}
        write_embeddings(EMBED / "images.parquet", embed_images(config, paths, device()), made_by)


if __name__ == "__main__":
    run("embed", main)
