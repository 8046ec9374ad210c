"""Compositional generalization in image captioning.

The names in `__all__` are the public Python API. The modules below are the pipeline's own.
"""

import ctypes
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captioning.errors import CaptioningError

if TYPE_CHECKING:
    from captioning.evaluation.api import compare, score

__all__ = ["CaptioningError", "compare", "score"]

# In a conda environment, pip's pyarrow would load the system's C++ runtime, and conda's torch then
# fails to import if that is older than the environment's. So load the environment's first.
if (_runtime := Path(sys.prefix, "lib", "libstdc++.so.6")).exists():
    ctypes.CDLL(str(_runtime))


def __getattr__(name: str) -> Any:
    """Import on first use, so that `captioning --help` is quick and a model needs only torch."""
    if name not in __all__:
        raise AttributeError(f"module 'captioning' has no attribute {name!r}")
    from captioning.evaluation import api

    return getattr(api, name)
