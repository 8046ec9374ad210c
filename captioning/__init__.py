"""Compositional generalization in image captioning.

The names in `__all__` are the public Python API. Every other module may change between releases.
"""

# Import this before pyarrow. pip's pyarrow loads the system's C++ runtime, which may be too old for
# the sqlite3 of a conda Python.
import sqlite3  # noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from captioning.base.errors import CaptioningError
from captioning.base.extras import naming_extras

if TYPE_CHECKING:
    from captioning.batches.vocabulary import Tokenizer
    from captioning.datasets.plugin import Item, Reader
    from captioning.evaluation.api import compare, score
    from captioning.evaluation.metric import Metric, Sample
    from captioning.exported.loaded import load
    from captioning.models.plugin import Model
    from captioning.store.features import Regions
    from captioning.vision.embedders.base import Embedder
    from captioning.vision.extractors.base import Extractor

__version__ = "0.1.0"
__all__ = [
    "CaptioningError",
    "Embedder",
    "Extractor",
    "Item",
    "Metric",
    "Model",
    "Reader",
    "Regions",
    "Sample",
    "Tokenizer",
    "compare",
    "load",
    "score",
]
_HOMES = {
    "Embedder": "vision.embedders.base",
    "Extractor": "vision.extractors.base",
    "Item": "datasets.plugin",
    "Metric": "evaluation.metric",
    "Model": "models.plugin",
    "Reader": "datasets.plugin",
    "Regions": "store.features",
    "Sample": "evaluation.metric",
    "Tokenizer": "batches.vocabulary",
    "compare": "evaluation.api",
    "load": "exported.loaded",
    "score": "evaluation.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `captioning --help` is quick and a model needs only torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'captioning' has no attribute {name!r}")
    with naming_extras():
        return getattr(import_module(f"captioning.{_HOMES[name]}"), name)
