"""A stage's output as a few values, which a real change moves and rounding does not.

A string is a digest, and must be equal. A number must be close. A list has a number for each image,
and a few of those may differ, since rounding can break a tie between two boxes or neighbours.
"""

import hashlib
import json
import math

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from captioning.store.embeddings import read_embeddings
from captioning.store.features import RegionStore
from captioning.store.weights import read_weights

TOLERANCE = 1e-4  # relative, or absolute below 1
HALF_TOLERANCE = 1e-3  # for the lists, whose vectors are stored in fp16
STRAYS = 0.1
IMAGES = 20


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def table(path):
    """Of the contents: the bytes depend on pyarrow's version."""
    return digest(pq.read_table(path).to_pydict())


def tables(folder):
    return {
        path.relative_to(folder).as_posix(): table(path)
        for path in sorted(folder.rglob("*.parquet"))
    }


def pixels(folder):
    return digest([Image.open(path).tobytes().hex() for path in sorted(folder.rglob("*.png"))])


def projection(values):
    """Onto a fixed direction. It moves about as far as a typical one of the values does."""
    flat = np.asarray(values, np.float64).ravel()
    return float(flat @ np.random.RandomState(0).randn(len(flat)) / len(flat) ** 0.5)


def weights(path, kind, prefix=""):
    tensors = {
        name: x for name, x in read_weights(path, kind)[0].items() if name.startswith(prefix)
    }
    flat = np.concatenate([tensors[name].double().numpy().ravel() for name in sorted(tensors)])
    return {
        "shapes": digest({name: list(tensor.shape) for name, tensor in tensors.items()}),
        "size": float(np.abs(flat).mean()),
        # Three, so that a change cannot slip by at right angles.
        **{f"projection {i}": projection(flat[i::3]) for i in range(3)},
    }


def regions(folder):
    store = RegionStore(folder)
    found = [store[image] for image in range(IMAGES)]
    return {
        "features": [projection(each.features) for each in found],
        "boxes": [projection(np.column_stack([each.boxes, each.classes])) for each in found],
    }


def embeddings(path):
    vectors = read_embeddings(path)[:IMAGES]
    return [projection(vector * len(vector) ** 0.5) for vector in vectors.numpy()]


def choices(rows):
    return [int(digest(sorted(row)), 16) % 100 for row in rows]


def agrees(found, recorded, tolerance=TOLERANCE):
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        strays = sum(
            not agrees(*pair, HALF_TOLERANCE) for pair in zip(found, recorded, strict=True)
        )
        return strays <= STRAYS * len(found)
    if isinstance(found, float) and isinstance(recorded, float):
        return math.isclose(found, recorded, rel_tol=tolerance, abs_tol=tolerance)
    return found == recorded


def rounded(value):
    if isinstance(value, list):
        return [round(each, 4) for each in value]
    return round(value, 6) if isinstance(value, float) else value
