"""Write the captions of each system of one model."""

from typing import Any

from captioning.artifacts import write_json
from captioning.data.dataset import read_images
from captioning.data.split import Split
from captioning.decoding.systems import (
    DecodeConfig,
    clip_reranker,
    make_search,
    own_reranker,
    run_system,
    vse_reranker,
)
from captioning.layout import DATASET, EMBED, SplitFiles
from captioning.models.checkpoint import read_model
from captioning.plan import Plan
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.vision.embedders import EmbedConfig
from stages.common import device, params, run, setting
from stages.loading import open_loader
from stages.retrieving import retrieve


def captions_of(split: str, name: str) -> list[dict[str, Any]]:
    files, plan, config = SplitFiles(split), Plan(params()), setting(DecodeConfig, "decode")
    images, ids = Split.read(files.split).part(config.part), read_images(DATASET).ids
    model, system = plan.on(split)[name]
    prototypes = files.system_prototypes(model, name, system.prototypes)
    if system.prototypes:
        own = plan.setting(PrototypesConfig, "prototypes", model, name)
        retrieve(files, own, images, plan.seed, prototypes)
    loader = open_loader(files, prototypes)
    trained = read_model(files.checkpoint(model, system.self_critical), device())
    search = make_search(trained, system, loader.vocabulary, files.planner, files.prior)
    rerank = None
    if system.rerank == "vse":
        rerank = vse_reranker(files.vse, device())
    elif system.rerank == "own":
        rerank = own_reranker(trained, loader, images)
    elif system.rerank == "embed":
        clip = setting(EmbedConfig, "embed").open_clip
        rerank = clip_reranker(EMBED, clip, loader.vocabulary, device())
    return run_system(search, loader, images, ids, system, config, rerank)


def main(split: str, model: str) -> None:
    for name in Plan(params()).systems(split, model):
        write_json(SplitFiles(split).captions(model, name), captions_of(split, name))


if __name__ == "__main__":
    run("decode", main)
