"""Train a split's evidence for words, for the systems that edit their captions."""

from captioning.batches.loader import chunks
from captioning.benchmark.split import Split
from captioning.composers.rewriting.evidence_training import EvidenceConfig, fit_evidence
from captioning.experiment.loading import open_loader
from captioning.language.stored_parses import Trees
from captioning.store.embeddings import read_embeddings
from captioning.store.layout import PARSES
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.text_vectors import TextVectors
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    files, trees, device = stage.files, Trees(PARSES), stage.device()
    loader, images = open_loader(files), Split.read(files.training).train
    config, texts = stage.setting(EvidenceConfig, "evidence"), None
    if config.text:
        embed = stage.setting(EmbedConfig, "embed")
        loader.vectors = read_embeddings(files.embed / "images.parquet")
        texts = TextVectors(embed, device, lambda: embed.text_part.loaded(device), keep=True)
    parses = (
        (int(image), parse)
        for rows in chunks(loader.corpus.captions_of(images).values, 10_000)
        for image, parse in zip(loader.corpus.images[rows], trees.parses(rows), strict=True)
    )
    ablations = stage.settings["without"]
    evidence = fit_evidence(loader, images, parses, texts, ablations, config, stage.seed, device)
    evidence.write(files.evidence)


if __name__ == "__main__":
    run("evidence", main)
