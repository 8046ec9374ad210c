"""A workspace's system, and its captions for a split's images as COCO results."""

from dataclasses import asdict
from typing import TypedDict

import numpy as np
import torch
from tqdm import tqdm

from captioning.base.files import write_json
from captioning.batches.chosen import read_prototypes, write_prototypes
from captioning.datasets.dataset import read_images
from captioning.experiment.matrix import Matrix
from captioning.experiment.split_images import SplitImages
from captioning.experiment.split_nouns import read_nouns
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.store.layout import DATASET, SplitFiles
from captioning.systems.config import DecodeConfig
from captioning.systems.parts import Files, Parts, Queries
from captioning.systems.system import System
from captioning.vision.embedders import EmbedConfig


class CocoResult(TypedDict):
    image_id: int | str
    caption: str
    captions: list[str]


def system_files(matrix: Matrix, split: str, name: str) -> Files:
    files, (model, config) = SplitFiles(split), matrix.on(split)[name]
    return Files(
        model=files.checkpoint(model, config.self_critical),
        vocabulary=files.vocabulary,
        prior=files.prior,
        planner=files.planner,
        vse=files.vse / "model.safetensors",
        evidence=files.evidence,
    )


def open_system(
    matrix: Matrix, split: str, name: str, device: torch.device
) -> tuple[System, Queries]:
    """The system, and the images that `decode.part` names, then those that only have a noun."""
    (model, config), images = matrix.on(split)[name], SplitImages(split)
    embed, decoding = matrix.shared(EmbedConfig, "embed"), matrix.shared(DecodeConfig, "decode")
    parts = Parts(
        system_files(matrix, split, name), embed, device, trust_code=True, keep_texts=True
    )
    prototypes = None
    if parts.model.needs_prototypes:
        prototypes = matrix.setting(PrototypesConfig, "prototypes", model, name)
    system = System(parts, config, decoding, prototypes, matrix.seed)
    chosen = None if config.prototypes else read_prototypes(images.files.prototypes(model))
    wanted = np.concatenate([images.split.part(decoding.part), read_nouns(split, decoding.part)])
    return system, system.queries(images, wanted, chosen)


def caption_split(
    matrix: Matrix, split: str, name: str, device: torch.device
) -> tuple[list[CocoResult], Queries]:
    (system, queries), config = open_system(matrix, split, name, device), matrix.on(split)[name][1]
    beams = system.captions(queries, system.decoding.keep, config.beam, config.rerank)
    ids, results = read_images(DATASET).ids, []
    for image, beam in zip(
        tqdm(queries.images, f"beam {config.beam}", unit="image", mininterval=2), beams, strict=True
    ):
        captions = list(map(system.parts.spelled, beam))
        image_id = int(ids[image]) if ids[image].isdecimal() else ids[image]
        results.append(CocoResult(image_id=image_id, caption=captions[0], captions=captions))
    return results, queries


def store_captions(matrix: Matrix, split: str, model: str, device: torch.device) -> None:
    files = SplitFiles(split)
    for name, config in matrix.systems(split, model).items():
        results, queries = caption_split(matrix, split, name, device)
        write_json(files.captions(model, name), results)
        if config.prototypes:
            own = matrix.setting(PrototypesConfig, "prototypes", model, name)
            path = files.system_prototypes(model, name, config.prototypes)
            write_prototypes(path, queries.loader.prototypes, asdict(own))
