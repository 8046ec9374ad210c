"""A noisy-or detector: a label is present in an image if any region has it. Computed in log space."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch


class NoisyOr(nn.Linear):
    def log_absent(self, images: ImageBatch) -> Tensor:
        """Return the log-probability [B, labels] that each label is absent: log Π_i (1 - p_i)."""
        regions = F.layer_norm(images.regions.float(), (self.in_features,))
        each = F.softplus(self(regions).float())
        if images.mask is not None:
            each = each * images.mask[..., None]
        return -each.sum(1)


def noisy_or_loss(log_absent: Tensor, present: Tensor) -> Tensor:
    """Return the binary cross-entropy, summed over labels and averaged over images."""
    log_present = torch.log(-torch.expm1(log_absent.clamp(max=-1e-7)))
    return -torch.where(present, log_present, log_absent).sum(1).mean()
