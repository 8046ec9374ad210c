"""The loader of a split, for the stages that feed a network."""

from pathlib import Path

from captioning.data.chosen import read_prototypes
from captioning.data.corpus import Corpus
from captioning.data.features import RegionStore
from captioning.data.loader import Loader
from captioning.data.vocabulary import Vocabulary
from captioning.layout import PARSES, REGIONS, SplitFiles


def open_loader(files: SplitFiles, prototypes: Path | None = None) -> Loader:
    return Loader(
        RegionStore(REGIONS),
        Corpus.read(PARSES / "words.parquet"),
        Vocabulary.read(files.vocabulary),
        read_prototypes(prototypes) if prototypes else None,
    )
