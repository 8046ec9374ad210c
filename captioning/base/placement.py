"""Make the `device` setting available to any code, and explain a GPU's out-of-memory errors."""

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
# For each stage, the parameters to lower if it runs out of GPU memory.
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
    """Check whether the error, or an error that caused it, says that the GPU is out of memory.

    This reads the message, since stanza, cuBLAS and our own loaders raise different exception
    types.
    """
    signs = ("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
    return error is not None and (
        any(sign in str(error) for sign in signs) or _out_of_memory(error.__context__)
    )


@contextmanager
def naming_memory(stage: str | None = None) -> Iterator[None]:
    """Turn a GPU's out-of-memory error into a message that names the stage's parameter to lower."""
    try:
        yield
    except Exception as error:
        if not _out_of_memory(error):
            raise
        lower = f"Lower {TO_LOWER[stage]}. Or stop" if stage in TO_LOWER else "Stop"
        raise CaptioningError(
            f"the GPU ran out of memory. {lower} other programs that use it, or set the device to cpu"
        ) from None
