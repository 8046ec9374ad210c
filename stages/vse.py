"""Train a split's visual-semantic embedding, and embed every image, if anything uses it."""

from captioning.artifacts import mark_unused
from captioning.data.embeddings import write_embeddings
from captioning.data.split import Split
from captioning.layout import SETTINGS, SplitFiles
from captioning.retrieval.vse import VseConfig, embed_images, train_vse
from captioning.textfiles import read_json
from stages.common import device, run, setting
from stages.loading import open_loader


def main(split: str) -> None:
    files, config = SplitFiles(split), setting(VseConfig, "vse")
    if not read_json(SETTINGS / f"vse/{split}.json")["used"]:
        mark_unused(files.vse)
        return
    loader = open_loader(files)
    model = train_vse(loader, Split.read(files.split).train, config, setting(int, "seed"), device())
    model.write(files.vse / "model.safetensors")
    write_embeddings(files.vse / "images.parquet", embed_images(model, loader), {"backend": "vse"})


if __name__ == "__main__":
    run("vse", main)
