"""Predict every image's entities from its regions."""

from captioning.data.corpus import Corpus
from captioning.data.dataset import read_images
from captioning.data.features import RegionStore
from captioning.data.split import Split
from captioning.layout import DATASET, PARSES, REGIONS, SplitFiles
from captioning.retrieval.entities import EntitiesConfig, predict_entities
from stages.common import device, run, setting


def main(split: str) -> None:
    files = SplitFiles(split)
    predict_entities(
        RegionStore(REGIONS),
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
