"""The loader of a split, for the stages that feed a network."""

from pathlib import Path

from captioning.batches.chosen import read_prototypes
from captioning.batches.corpus import Corpus
from captioning.batches.loader import Loader
from captioning.batches.vocabulary import Vocabulary
from captioning.store.features import RegionStore
from captioning.store.layout import PARSES, SplitFiles


def open_loader(files: SplitFiles, prototypes: Path | None = None) -> Loader:
    return Loader(
        RegionStore(files.regions),
        Corpus.read(PARSES / "words.parquet"),
        Vocabulary.read(files.vocabulary),
        read_prototypes(prototypes) if prototypes else None,
    )
