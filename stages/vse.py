"""Train a split's visual-semantic embedding, and embed every image with it."""

from captioning.data.embeddings import write_embeddings
from captioning.data.split import Split
from captioning.layout import SplitFiles
from captioning.retrieval.vse import VseConfig, embed_images, train_vse
from stages.common import device, run, setting
from stages.loading import open_loader


def main(split: str) -> None:
    files, config = SplitFiles(split), setting(VseConfig, "vse")
    loader = open_loader(files)
    model = train_vse(loader, Split.read(files.split).train, config, setting(int, "seed"), device())
    model.write(files.vse / "model.safetensors")
    write_embeddings(files.vse / "images.parquet", embed_images(model, loader), {"backend": "vse"})


if __name__ == "__main__":
    run("vse", main)
