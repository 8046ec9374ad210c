"""Speed up a frozen transformer's linear layers in bf16 on a CPU."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.devices import has_bf16
from captioning.base.kernels import backend


class _Product:
    """Replaces a layer's `forward`, and casts and packs the weights once instead of at every call."""

    def __init__(self, layer: nn.Linear, gelu: bool) -> None:
        self.weight, self.bias, self.gelu = layer.weight, layer.bias, gelu

    @cached_property
    def packed(self) -> Tensor:
        packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(self.weight.bfloat16(), 1024)
        return packed

    def __call__(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not torch.is_autocast_enabled("cpu"):
            x = F.linear(x, self.weight, self.bias)
            return F.gelu(x, approximate="tanh") if self.gelu else x
        after, form = ("gelu", "tanh") if self.gelu else ("none", "")
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            x.bfloat16(), self.packed, self.bias, after, [], form
        )
        return product


def speed_up(model: nn.Module, device: torch.device) -> None:
    """Patch the linear layers of a model whose weights will not change.

    SigLIP's GELU is fused into the preceding product, since alone it takes 30% of the time.
    """
    if device.type != "cpu" or not has_bf16(device) or backend() == "plain":
        return
    for block in list(model.modules()):
        activation = getattr(getattr(block, "config", None), "hidden_act", None)
        fused = type(block).__name__ == "SiglipMLP" and activation == "gelu_pytorch_tanh"
        if fused:
            block.activation_fn = nn.Identity()
        for name, layer in block.named_children():
            if type(layer) is nn.Linear:
                layer.forward = _Product(layer, fused and name == "fc1")  # type: ignore[assignment]
