"""GradNorm (Chen, Badrinarayanan, Lee and Rabinovich 2018): loss weights that balance the tasks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class GradNorm(nn.Module):
    first: Tensor  # L_i(0); zero until the first step

    def __init__(self, tasks: int, alpha: float) -> None:
        super().__init__()
        self.alpha = alpha
        self.logits = nn.Parameter(torch.zeros(tasks))
        self.register_buffer("first", torch.zeros(tasks))

    @property
    def weights(self) -> Tensor:
        """w_i. A softmax keeps them positive, with the number of tasks as their sum."""
        return len(self.logits) * self.logits.softmax(0)

    def imbalance(self, losses: Tensor, norms: Tensor) -> Tensor:
        """L_grad = Σ |G_i - mean(G) r_i^α|, where G_i = w_i ‖∇L_i‖, and the target is a constant."""
        self.first.copy_(torch.where(self.first > 0, self.first, losses))
        left = losses / self.first.clamp(min=1e-8)
        pulls = self.weights * norms
        target = pulls.mean() * (left / left.mean()) ** self.alpha
        return (pulls - target.detach()).abs().sum()

    def backward(
        self, losses: Sequence[Tensor], parameters: Sequence[Tensor], shared: Sequence[Tensor]
    ) -> None:
        """Give `parameters` the gradient of Σ w_i L_i, and the weights that of L_grad.

        One pass for each task yields both: its norm is taken over the `shared` parameters.
        """
        norms, common = [], set(shared)
        for weight, loss in zip(self.weights.detach(), losses, strict=True):
            gradients = torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True)
            reached = {p: g for p, g in zip(parameters, gradients, strict=True) if g is not None}
            norms.append(nn.utils.get_total_norm([g for p, g in reached.items() if p in common]))
            for parameter, gradient in reached.items():
                share = gradient * weight
                parameter.grad = share if parameter.grad is None else parameter.grad.add_(share)
        self.imbalance(torch.stack(list(losses)).detach(), torch.stack(norms)).backward()
