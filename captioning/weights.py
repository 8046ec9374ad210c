"""Stored weights: safetensors, with the header that every artifact carries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from captioning.artifacts import HEADER_KEY, Header, atomic, check_header, make_header, reading
from captioning.errors import CaptioningError


def write_weights(
    path: Path, tensors: Mapping[str, Tensor], kind: str, made_by: Mapping[str, Any]
) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        save_file(plain, scratch, make_header(kind, made_by))


def read_weights(path: Path, kind: str) -> tuple[dict[str, Tensor], Header]:
    try:
        with reading(path), safe_open(path, "pt") as file:
            made_by = check_header((file.metadata() or {}).get(HEADER_KEY), kind, path)
            return file.get_tensors(), made_by
    except SafetensorError as error:
        raise CaptioningError(f"{path} is damaged or cut short: {error}") from None
