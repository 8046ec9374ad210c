"""How many captions the limits on length cut. The `decode` stage counts, and the report reads."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa

from captioning.batches.lengths import Lengths, training_limit
from captioning.store.artifacts import read_table, write_table
from captioning.store.layout import SplitFiles
from captioning.store.weights import read_weights_header


@dataclass(frozen=True)
class Cut:
    limit: int  # in tokens
    cut: int
    captions: int

    @classmethod
    def in_training(cls, checkpoint: Path, lengths: Lengths) -> Self:
        config = read_weights_header(checkpoint, "captioner")["training"]["config"]
        limit = config["max_words"] or training_limit(lengths)
        return cls(limit, int((lengths > limit).sum()), len(lengths))

    @classmethod
    def in_decoding(cls, limit: int, lengths: list[int]) -> Self:
        """A caption that reaches the limit has had no room for its end token."""
        return cls(limit, sum(length >= limit for length in lengths), len(lengths))

    @property
    def share(self) -> float:
        return self.cut / self.captions


def _path(files: SplitFiles, model: str, system: str) -> Path:
    return files.captions(model, system).with_suffix(".cuts.parquet")


def write_cuts(files: SplitFiles, model: str, system: str, training: Cut, decoding: Cut) -> None:
    table = pa.Table.from_pylist([asdict(training), asdict(decoding)])
    write_table(_path(files, model, system), table, "cuts", {})


def read_cuts(files: SplitFiles, model: str, system: str) -> tuple[Cut, Cut]:
    """In training, and in decoding."""
    training, decoding = read_table(_path(files, model, system), "cuts")[0].to_pylist()
    return Cut(**training), Cut(**decoding)
