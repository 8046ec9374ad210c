"""Read and write prototypes: for each image, the corpus rows of its K retrieved training captions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.store.artifacts import read_table, write_table


def write_prototypes(path: Path, chosen: NDArray[np.int64], made_by: Mapping[str, Any]) -> None:
    column = pa.array(chosen.tolist(), pa.list_(pa.int64()))
    write_table(path, pa.table({"captions": column}), "prototypes", made_by)


def read_prototypes(path: Path) -> NDArray[np.int64]:
    column = read_table(path, "prototypes")[0]["captions"].combine_chunks()
    return np.array(column.values).reshape(len(column), -1)
