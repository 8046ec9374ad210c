"""The optimizers of `train.optimizer`: Adam alone, or Muon for the hidden layers and Adam for the rest.

Muon (Jordan et al. 2024) orthogonalizes each matrix's momentum, so that rare directions of the
gradient are learned as fast as common ones. A captioner then needs far fewer epochs.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from captioning.base.devices import precision_on
from captioning.models.base import Captioner
from captioning.training.config import TrainConfig

NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # the coefficients of Jordan et al.
ITERATIONS = 3  # they take five, which cost more and train no better here
# With Muon, these layers get a multiple of the learning rate. A word's row gets a gradient only
# when that word occurs, so at the plain rate it lags behind the hidden layers.
EMBEDDING_RATE, OUTPUT_RATE = 8.0, 1.5


def orthogonalize(matrix: Tensor) -> Tensor:
    """Move the matrix's singular values towards 1, by Newton-Schulz iterations."""
    (a, b, c), is_tall = NEWTON_SCHULZ, len(matrix) > matrix.shape[1]
    x: Tensor = matrix.bfloat16() if precision_on(matrix.device) == "bf16" else matrix
    x = x / x.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x.T @ x if is_tall else x @ x.T
        factor = (gram @ gram).mul_(c).add_(gram, alpha=b)
        factor.diagonal().add_(a)
        x = x @ factor if is_tall else factor @ x
    return x


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` with Nesterov momentum and `match_rms_adamw`, in the run's precision.

    Torch's own always computes in bf16, which is very slow on a CPU without bf16 in hardware.
    """

    def __init__(self, matrices: Iterable[Tensor], rate: float, momentum: float) -> None:
        super().__init__(matrices, {"lr": rate, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            state = self.state[matrix]
            if not state:
                state["momentum"] = torch.zeros_like(matrix)
            state["momentum"].lerp_(matrix.grad, 1 - group["momentum"])
            direction = orthogonalize(matrix.grad.lerp(state["momentum"], group["momentum"]))
            matrix.add_(direction, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


class Optimizer:
    """Clips a model's gradients and updates its weights."""

    def __init__(self, model: Captioner, config: TrainConfig) -> None:
        self.weights, self.clip = list(model.parameters()), config.clip
        tables = {id(each.weight) for each in model.modules() if isinstance(each, nn.Embedding)}
        hidden, by_multiple = [], dict[float, list[Tensor]]()
        for weight in self.weights:
            if config.optimizer == "adam" or weight.dim() != 2 or 1 in weight.shape:
                by_multiple.setdefault(1.0, []).append(weight)
            elif id(weight) in tables:
                by_multiple.setdefault(EMBEDDING_RATE, []).append(weight)
            elif len(weight) == model.words:
                by_multiple.setdefault(OUTPUT_RATE, []).append(weight)
            else:
                hidden.append(weight)
        groups = [{"params": own, "multiple": multiple} for multiple, own in by_multiple.items()]
        rate, betas = config.learning_rate, (config.beta1, 0.999)
        self.parts: dict[str, torch.optim.Optimizer] = {
            "adam": torch.optim.Adam(groups, rate, betas, fused=True)
        }
        if hidden:
            self.parts["muon"] = Muon(hidden, rate, config.beta1)
        self.set_rate(rate)

    def set_rate(self, rate: float) -> None:
        for part in self.parts.values():
            for group in part.param_groups:
                group["lr"] = rate * group.get("multiple", 1)

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None

    def step(self) -> None:
        for weight in self.weights:
            if weight.grad is not None:
                weight.grad.clamp_(-self.clip, self.clip)  # one pass; `clip_grad_value_` makes two
        for part in self.parts.values():
            part.step()
