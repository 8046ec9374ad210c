"""The `device` of params.yaml, for parts that are built far from it; and a GPU that is too small."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from captioning.base.errors import CaptioningError

type DeviceName = Literal["auto", "cpu", "cuda"]

DEVICE: ContextVar[DeviceName] = ContextVar("device", default="auto")

_BATCH = (
    "train.images_per_batch, in the model's own `train` if it has one. That changes the result; "
    "train.processes shares each batch among GPUs, and does not"
)
# By stage, the parameters that its use of memory grows with.
TO_LOWER = {
    "detector": "detector.batch_size",
    "regions": "regions.batch_size",
    "embed": "embed.batch_size",
    "splits": "parse.batch_size",
    "parse": "parse.batch_size",
    "nouns": "parse.batch_size",
    "evaluate": "parse.batch_size",
    "evidence": "evidence.batch_size",
    "vse": "vse.batch_size",
    "entities": "entities.batch_size",
    "planner": "planner.batch_size",
    "prior": "train.images_per_batch",
    "train": _BATCH,
    "self_critical": f"self_critical.samples, or {_BATCH}",
    "decode": "decode.rows",
}


@contextmanager
def using_device(name: DeviceName) -> Iterator[None]:
    token = DEVICE.set(name)
    try:
        yield
    finally:
        DEVICE.reset(token)


def _out_of_memory(error: BaseException | None) -> bool:
    """By its words, and through its causes: stanza, cuBLAS and our own loaders raise other types."""
    signs = ("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
    return error is not None and (
        any(sign in str(error) for sign in signs) or _out_of_memory(error.__context__)
    )


@contextmanager
def naming_memory(stage: str | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not _out_of_memory(error):
            raise
        lower = f"Lower {TO_LOWER[stage]}. Or free" if stage in TO_LOWER else "Free"
        raise CaptioningError(
            f"the GPU ran out of memory. {lower} the GPU of other programs, or choose the device cpu"
        ) from None
