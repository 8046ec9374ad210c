"""The LSTM step that the plain models share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from captioning.models.recurrence import plain


def lstm(layers: Sequence[nn.Linear], inputs: Sequence[Tensor], c: Tensor) -> tuple[Tensor, Tensor]:
    """Return the new (h, c) of an LSTM over the concatenated `inputs`, with a layer for each input."""
    weight = torch.cat([layer.weight for layer in layers], 1)
    bias = sum(layer.bias for layer in layers if layer.bias is not None)
    return plain.lstm(weight @ torch.cat(list(inputs)) + bias, c)
