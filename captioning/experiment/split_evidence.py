"""The editor's evidence, trained on one split of a workspace."""

import torch

from captioning.batches.loader import chunks
from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.experiment.matrix import Matrix
from captioning.language.stored_parses import Trees
from captioning.store.embeddings import read_embeddings
from captioning.store.layout import PARSES, SplitFiles
from captioning.systems.editor.evidence_training import EvidenceConfig, fit_evidence
from captioning.vision.embedders import EmbedConfig, make_embedder
from captioning.vision.text_vectors import TextVectors


def store_evidence(matrix: Matrix, split: str, device: torch.device) -> None:
    files, trees = SplitFiles(split), Trees(PARSES)
    config, embed = matrix.shared(EvidenceConfig, "evidence"), matrix.shared(EmbedConfig, "embed")
    loader, images, texts = open_loader(files), Split.read(files.split).train, None
    if config.text:
        loader.vectors = read_embeddings(files.embed / "images.parquet")
        texts = TextVectors(embed, device, lambda: make_embedder(embed, device), keep=True)
    parses = (
        (int(image), parse)
        for rows in chunks(loader.corpus.captions_of(images).values, 10_000)
        for image, parse in zip(loader.corpus.images[rows], trees.parses(rows), strict=True)
    )
    judges = sorted({s.edit.lacking for _, s in matrix.on(split).values() if s.edit})
    evidence = fit_evidence(loader, images, parses, texts, judges, config, matrix.seed, device)
    evidence.write(files.evidence)
