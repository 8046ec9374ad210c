"""The `precision` setting, which applies to all code that runs inside `using_precision`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

# It affects only matrix products. None means bf16 on a GPU that supports it, and fp32 on any CPU.
type Precision = Literal["fp32", "bf16", "auto"] | None

PRECISION: ContextVar[Precision] = ContextVar("precision", default=None)


@contextmanager
def using_precision(precision: Precision) -> Iterator[None]:
    token = PRECISION.set(precision)
    try:
        yield
    finally:
        PRECISION.reset(token)
