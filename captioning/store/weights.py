"""Read and write weights as safetensors files, with the same header as every other artifact."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from captioning.base.files import atomic
from captioning.store.artifacts import (
    HEADER_KEY,
    Header,
    check_header,
    damaged,
    make_header,
    reading,
)


def write_weights(
    path: Path, tensors: Mapping[str, Tensor], kind: str, made_by: Mapping[str, Any]
) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    owners: dict[int, str] = {}
    for name, tensor in plain.items():  # safetensors refuses tied weights
        if owners.setdefault(tensor.untyped_storage().data_ptr(), name) != name:
            plain[name] = tensor.clone()
    with atomic(path) as scratch:
        # `save_file` would hide a full disk's error code, and would use a scratch file of its own.
        scratch.write_bytes(save(plain, make_header(kind, made_by)))


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[tuple[Any, Header]]:
    try:
        with reading(path), safe_open(path, "pt") as file:
            yield file, check_header((file.metadata() or {}).get(HEADER_KEY), kind, path)
    except SafetensorError as error:
        raise damaged(path, error) from None


def read_weights(path: Path, kind: str) -> tuple[dict[str, Tensor], Header]:
    with _opened(path, kind) as (file, made_by):
        return file.get_tensors(), made_by


def read_weights_header(path: Path, kind: str) -> Header:
    with _opened(path, kind) as (_, made_by):
        return made_by
