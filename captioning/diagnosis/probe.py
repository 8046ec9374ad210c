"""A linear probe: ridge regression from an image's features to how often its captions have a word.

Shapes: N images, D features, C words.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from captioning.batches.loader import Indices, chunks, region_batch
from captioning.evaluation.measures import Floats
from captioning.models.word_predictor import summary
from captioning.store.features import RegionStore

PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)  # each times N


def _pooled(store: RegionStore, images: Indices) -> Tensor:
    """Return the first region, the mean and the maximum over regions, side by side: [N, D]."""
    parts = []
    for some in chunks(images, 512):
        batch = region_batch(store, some)
        regions = F.layer_norm(batch.regions.float(), (store.width,))
        if batch.mask is not None:
            regions[~batch.mask] = -torch.inf
        parts.append(torch.cat([summary(batch), regions.amax(1)], 1))
    return torch.cat(parts)


def probe_scores(
    store: RegionStore, training: Indices, shares: Floats, tested: Indices, device: torch.device
) -> Floats:
    """Fit a probe for each column of `shares` [N, C], and return its scores for the `tested` images.

    Each word's penalty is chosen by leave-one-out error on the training images.
    """
    known, new = (_pooled(store, images).to(device) for images in (training, tested))
    spread, centre = torch.std_mean(known, 0)
    known, new = ((each - centre) / spread.clamp(min=1e-6) for each in (known, new))
    targets = torch.tensor(shares - shares.mean(0), dtype=known.dtype, device=device)
    # In the basis of principal components, a penalty only rescales each component's weight.
    variances, basis = torch.linalg.eigh(known.T @ known)
    known, new = known @ basis, new @ basis
    errors, scores, covariances = [], [], known.T @ targets
    for penalty in PENALTIES:
        inverse = 1 / (variances.clamp(min=0) + penalty * len(known))[:, None]
        leverage, weights = known.square() @ inverse + 1 / len(known), inverse * covariances
        errors.append(((known @ weights - targets) / (1 - leverage)).square().mean(0))
        scores.append(new @ weights)
    best = torch.stack(errors).nan_to_num(torch.inf).argmin(0)
    chosen = torch.stack(scores).gather(0, best.expand(1, len(new), -1))[0]
    return np.asarray(chosen.cpu(), np.float64)
