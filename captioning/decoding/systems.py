"""A system is a model and a way to decode it. This writes its captions as COCO results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor
from tqdm import tqdm

from captioning.data.embeddings import read_embeddings
from captioning.data.loader import Indices, Loader, chunks
from captioning.data.vocabulary import Vocabulary
from captioning.decoding.beam import BeamSearch, Hypothesis
from captioning.decoding.decode import Search, decode
from captioning.errors import at_least
from captioning.models.base import Captioner
from captioning.models.checkpoint import read_model
from captioning.models.entry import SystemConfig
from captioning.models.packing import to_device
from captioning.planning.composer import Composer
from captioning.planning.planner import Planner
from captioning.retrieval.vse import Vse
from captioning.vision.embedders import Clip, ClipConfig


@dataclass(frozen=True)
class DecodeConfig:
    part: Literal["test", "val"] = "test"
    max_words: int = 20
    keep: int = 5
    rows: int = 500

    def __post_init__(self) -> None:
        at_least(1, self, "max_words", "keep", "rows")


@dataclass(frozen=True)
class Reranker:
    """RAC's section 5.2: sorts a beam by the cosine of each caption with the image."""

    images: Tensor
    captions: Callable[[Sequence[Sequence[int]]], Tensor]

    @torch.no_grad()
    def __call__(self, image: int, beam: list[Hypothesis]) -> list[Hypothesis]:
        similarity = self.captions([found.words for found in beam]).cpu() @ self.images[image]
        return [beam[index] for index in similarity.argsort(descending=True, stable=True).tolist()]


def vse_reranker(folder: Path, device: torch.device) -> Reranker:
    model = Vse.read(folder / "model.safetensors", device)
    return Reranker(read_embeddings(folder / "images.parquet"), model.captions)


@torch.no_grad()
def own_reranker(model: Any, loader: Loader, images: Indices) -> Reranker:
    """For a model that embeds images and captions itself, as BUTR does."""
    vectors = torch.zeros(len(loader.store), model.network.hidden)
    for part in chunks(images, 256):
        memory = model.eval().encode(to_device(loader.images(part), model.device))
        vectors[torch.tensor(part)] = model.image_vectors(memory).cpu()
    return Reranker(vectors, model.caption_vectors)


def clip_reranker(
    folder: Path, config: ClipConfig, vocabulary: Vocabulary, device: torch.device
) -> Reranker:
    clip = Clip(config, device)
    return Reranker(
        read_embeddings(folder / "images.parquet"),
        lambda captions: clip.texts([" ".join(vocabulary.decode(words)) for words in captions]),
    )


def make_search(
    model: Captioner, system: SystemConfig, vocabulary: Vocabulary, planner: Path, prior: Path
) -> Search:
    """The two files are read only if the system calls for them."""
    against = (
        (read_model(prior, model.device), system.prior_weight) if system.prior_weight else None
    )
    search = BeamSearch(model, prior=against)
    if system.plan is None:
        return search
    return Composer(search, Planner.read(planner, model.device), vocabulary, system.plan)


def run_system(
    search: Search,
    loader: Loader,
    images: Indices,
    ids: Sequence[str],
    system: SystemConfig,
    config: DecodeConfig,
    rerank: Reranker | None,
) -> list[dict[str, Any]]:
    keep = system.beam if rerank else config.keep
    beams = decode(search, loader, images, system.beam, config.max_words, keep, config.rows)
    results = []
    for image, beam in zip(
        tqdm(images, f"beam {system.beam}", unit="image", mininterval=2), beams, strict=True
    ):
        best = (rerank(image, beam) if rerank else beam)[: config.keep]
        captions = [" ".join(loader.vocabulary.decode(found.words)) for found in best]
        image_id = int(ids[image]) if ids[image].isdecimal() else ids[image]
        results.append({"image_id": image_id, "caption": captions[0], "captions": captions})
    return results
