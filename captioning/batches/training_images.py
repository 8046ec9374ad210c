"""`training.parquet`: the images that training may read, and a digest of their captions' parses."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa

from captioning.benchmark.split import Split
from captioning.store.artifacts import read_table


def _parses_digest(parses: Path, split: Split) -> str:
    words, trees = (read_table(parses / f"{name}.parquet", name)[0] for name in ("words", "trees"))
    rows = np.flatnonzero(np.isin(words["image"].to_numpy(), np.r_[split.train, split.val]))
    digest = hashlib.sha256()
    for table in (words, trees):
        for batch in table.take(pa.array(rows)).combine_chunks().to_batches():
            digest.update(batch.serialize())
    return digest.hexdigest()


def write_training_images(split: Split, parses: Path, path: Path) -> None:
    """Write the training and validation images, with a digest of the parses of their captions.

    Training stages depend on this file and not on all the parses. So a change to the test images or
    to their captions retrains nothing.
    """
    Split(split.train, split.val, split.test[:0], {"parses": _parses_digest(parses, split)}).write(
        path
    )
