"""GradNorm (Chen, Badrinarayanan, Lee and Rabinovich 2018): learned weights for several tasks' losses."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class GradNorm(nn.Module):
    first: Tensor  # L_i(0), each task's first loss; zero until the first step

    def __init__(self, tasks: int, alpha: float) -> None:
        super().__init__()
        self.alpha = alpha
        self.logits = nn.Parameter(torch.zeros(tasks))
        self.register_buffer("first", torch.zeros(tasks))

    @property
    def weights(self) -> Tensor:
        """The loss weights w_i. A softmax keeps them positive and makes them sum to the task count."""
        return len(self.logits) * self.logits.softmax(0)

    def imbalance(self, losses: Tensor, norms: Tensor) -> Tensor:
        """Return L_grad = Σ |G_i - mean(G) r_i^α|, with G_i = w_i ‖∇L_i‖ and a constant target."""
        self.first.copy_(torch.where(self.first > 0, self.first, losses))
        left = losses / self.first.clamp(min=1e-8)
        pulls = self.weights * norms
        target = pulls.mean() * (left / left.mean()) ** self.alpha
        return (pulls - target.detach()).abs().sum()

    def backward(
        self, losses: Sequence[Tensor], parameters: Sequence[Tensor], shared: Sequence[Tensor]
    ) -> None:
        """Backpropagate Σ w_i L_i into `parameters`, and L_grad into the loss weights.

        One backward pass per task serves both. Gradient norms are taken over the `shared`
        parameters.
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
