"""Predict every image's entities from its regions."""

from captioning.batches.corpus import Corpus
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.retrieval.entities import EntitiesConfig, predict_entities
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, PARSES, SplitFiles
from stages.common import device, run, setting


def main(split: str) -> None:
    files = SplitFiles(split)
    predict_entities(
        RegionStore(files.regions),
        Corpus.read(PARSES / "words.parquet"),
        Split.read(files.split),
        read_images(DATASET).digests,
        setting(EntitiesConfig, "entities"),
        setting(int, "seed"),
        device(),
        files.entities,
    )


if __name__ == "__main__":
    run("entities", main)
