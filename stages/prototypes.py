"""Choose each image's prototypes, for a model that reads them."""

from dataclasses import asdict

import numpy as np

from captioning.artifacts import read_table
from captioning.data.chosen import write_prototypes
from captioning.data.corpus import Corpus
from captioning.data.dataset import read_images
from captioning.data.embeddings import read_embeddings
from captioning.data.features import RegionStore
from captioning.data.split import Split
from captioning.layout import DATASET, EMBED, PARSES, REGIONS, SplitFiles
from captioning.models.registry import architecture
from captioning.retrieval.prototypes import PrototypesConfig, global_vectors, select_prototypes
from stages.common import device, run, setting


def main(split: str, model: str) -> None:
    files = SplitFiles(split)
    if not architecture(setting(str, f"models.{model}.architecture")).needs_prototypes:
        write_prototypes(files.prototypes(model), None, {})
        return
    config, parts = setting(PrototypesConfig, "prototypes"), Split.read(files.split)
    if config.retriever == "grid":
        vectors = global_vectors(RegionStore(REGIONS))
    else:
        vectors = read_embeddings(
            {"embed": EMBED, "vse": files.vse}[config.retriever] / "images.parquet"
        )
    chosen = select_prototypes(
        Corpus.read(PARSES / "words.parquet"),
        vectors.to(device()),
        read_images(DATASET).digests,
        parts.train,
        np.concatenate([parts.train, parts.val, parts.test]),
        read_table(files.entities / "entities.parquet", "entities")[0]["entities"].to_pylist(),
        config,
    )
    write_prototypes(files.prototypes(model), chosen, asdict(config))


if __name__ == "__main__":
    run("prototypes", main)
