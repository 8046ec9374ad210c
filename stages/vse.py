"""Train a split's visual-semantic embedding, and embed every image with it."""

from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.retrieval.vse import VseConfig, embed_images, train_vse
from captioning.store.embeddings import write_embeddings
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    files, device = stage.files, stage.device()
    loader, images = open_loader(files), Split.read(files.training).train
    model = train_vse(loader, images, stage.setting(VseConfig, "vse"), stage.seed, device)
    model.write(files.vse / "model.safetensors")
    write_embeddings(files.vse / "images.parquet", embed_images(model, loader), {"backend": "vse"})


if __name__ == "__main__":
    run("vse", main)
