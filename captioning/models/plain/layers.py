"""What the plain models have in common."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from captioning.models.recurrence import plain


def lstm(layers: Sequence[nn.Linear], inputs: Sequence[Tensor], c: Tensor) -> tuple[Tensor, Tensor]:
    """The new (h, c) of an LSTM over [inputs], whose matrix is those of `layers` side by side."""
    weight = torch.cat([layer.weight for layer in layers], 1)
    bias = sum(layer.bias for layer in layers if layer.bias is not None)
    return plain.lstm(weight @ torch.cat(list(inputs)) + bias, c)
