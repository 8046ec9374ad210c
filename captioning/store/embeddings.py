"""Read and write image embeddings: one unit vector per image, stored in fp16."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import normalize

from captioning.base.errors import require
from captioning.store.artifacts import read_table, write_table


def write_embeddings(path: Path, vectors: Tensor, made_by: Mapping[str, Any]) -> None:
    require(vectors.isfinite().all(), f"{path}: some embeddings are not finite")
    values = normalize(vectors.float()).half().cpu().numpy()
    column = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    write_table(path, pa.table({"embedding": column}), "embeddings", made_by)


def read_embeddings(path: Path) -> Tensor:
    column = read_table(path, "embeddings")[0]["embedding"].combine_chunks()
    return normalize(torch.tensor(column.values.to_numpy()).view(len(column), -1).float())
