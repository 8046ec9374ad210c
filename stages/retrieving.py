"""Prototypes from a split's stored vectors and entities, for the stages that choose them."""

from dataclasses import asdict
from pathlib import Path

from captioning.artifacts import read_table
from captioning.data.chosen import write_prototypes
from captioning.data.corpus import Corpus
from captioning.data.dataset import read_images
from captioning.data.embeddings import read_embeddings
from captioning.data.features import RegionStore
from captioning.data.loader import Indices
from captioning.data.split import Split
from captioning.layout import DATASET, EMBED, PARSES, REGIONS, SplitFiles
from captioning.retrieval.prototypes import (
    PrototypesConfig,
    global_vectors,
    random_prototypes,
    select_prototypes,
)
from stages.common import device


def retrieve(
    files: SplitFiles, config: PrototypesConfig, queries: Indices, seed: int, out: Path
) -> None:
    corpus, digests = Corpus.read(PARSES / "words.parquet"), read_images(DATASET).digests
    pool = Split.read(files.split).train
    if config.retriever == "random":
        chosen = random_prototypes(corpus, digests, pool, queries, config.count, seed)
    else:
        if config.retriever == "grid":
            vectors = global_vectors(RegionStore(REGIONS))
        else:
            folder = {"embed": EMBED, "vse": files.vse}[config.retriever]
            vectors = read_embeddings(folder / "images.parquet")
        entities = read_table(files.entities / "entities.parquet", "entities")[0]["entities"]
        chosen = select_prototypes(
            corpus, vectors.to(device()), digests, pool, queries, entities.to_pylist(), config
        )
    write_prototypes(out, chosen, asdict(config))
