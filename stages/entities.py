"""Predict every image's entities from its regions."""

from captioning.batches.corpus import Corpus
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.retrieval.entities import EntitiesConfig, predict_entities
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, PARSES
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    predict_entities(
        RegionStore(stage.files.regions),
        Corpus.read(PARSES / "words.parquet"),
        Split.read(stage.files.training),
        read_images(DATASET).digests,
        stage.setting(EntitiesConfig, "entities"),
        stage.seed,
        stage.device(),
        stage.files.entities,
    )


if __name__ == "__main__":
    run("entities", main)
