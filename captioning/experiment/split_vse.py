"""The visual-semantic embedding of one split of a workspace, and every image's vector in it."""

import torch

from captioning.base.textfiles import read_json
from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.retrieval.vse import VseConfig, embed_images, train_vse
from captioning.store.artifacts import mark_unused
from captioning.store.embeddings import write_embeddings
from captioning.store.layout import SETTINGS, SplitFiles


def store_vse(split: str, config: VseConfig, seed: int, device: torch.device) -> None:
    files = SplitFiles(split)
    if not read_json(SETTINGS / f"vse/{split}.json")["used"]:
        mark_unused(files.vse)
        return
    loader = open_loader(files)
    model = train_vse(loader, Split.read(files.split).train, config, seed, device)
    model.write(files.vse / "model.safetensors")
    write_embeddings(files.vse / "images.parquet", embed_images(model, loader), {"backend": "vse"})
