"""Write the captions of each system of one model."""

from captioning.artifacts import write_json
from captioning.data.dataset import read_images
from captioning.data.split import Split
from captioning.decoding.beam import BeamSearch
from captioning.decoding.systems import DecodeConfig, clip_reranker, run_system, vse_reranker
from captioning.layout import DATASET, EMBED, SplitFiles
from captioning.models.checkpoint import read_model
from captioning.models.entry import ModelConfig
from captioning.vision.embedders import EmbedConfig
from stages.common import device, run, setting
from stages.loading import open_loader


def main(split: str, model: str) -> None:
    files, config = SplitFiles(split), setting(DecodeConfig, "decode")
    loader, images = open_loader(files, model), Split.read(files.split).part(config.part)
    search = BeamSearch(read_model(files.checkpoint(model), device()))
    for name, system in setting(ModelConfig, f"models.{model}").systems.items():
        rerank = None
        if system.rerank == "vse":
            rerank = vse_reranker(files.vse, device())
        elif system.rerank == "embed":
            clip = setting(EmbedConfig, "embed").open_clip
            rerank = clip_reranker(EMBED, clip, loader.vocabulary, device())
        results = run_system(
            search, loader, images, read_images(DATASET).ids, system, config, rerank
        )
        write_json(files.captions(model, name), results)


if __name__ == "__main__":
    run("decode", main)
