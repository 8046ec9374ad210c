"""A linear map from an image's features to scores for its words, blind to which words go together.

Shapes: N images, D features, C words, K kinds of word.

If no training dog is black, a classifier for "black" learns that a dog rules it out. So the features
are regressed on the words, and that model is inverted by Bayes' rule with a prior in which words are
independent.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

WORD_RIDGE = 4.0  # the ridge penalty on each word's effect on the features
NOISE = 1.0  # added to each standardised feature's residual variance
TOTAL_RIDGE = 0.5  # the ridge penalty, per image, for predicting each kind's total


def _solve(matrix: Tensor, ridge: float, right: Tensor) -> Tensor:
    solved: Tensor = torch.linalg.solve(matrix + ridge * torch.eye(len(matrix)).to(matrix), right)
    return solved


def word_scores(features: Tensor, shares: Tensor) -> Tensor:
    """Return a weight [D, C] for centred features [N, D], given each image's word shares [N, C].

    A score is how far the word's share is expected to lie above its mean, in standard deviations.
    """
    shares = shares - shares.mean(0)
    adds = _solve(shares.T @ shares, WORD_RIDGE, shares.T @ features)  # [C, D]
    residuals, variance = features - shares @ adds, shares.square().mean(0)
    spread = adds.T * variance @ adds + residuals.T @ residuals / len(features)
    return _solve(spread, NOISE, adds.T * variance.sqrt())


def linear_map(features: Tensor, shares: Tensor, totals: Tensor) -> tuple[Tensor, Tensor]:
    """Return a weight [D, C + K] and an offset that map features to word scores and kind totals."""
    middle = features.mean(0)
    features = features - middle
    scores = word_scores(features, shares)
    # The number of colours or verbs may rightly depend on the nouns, so it is regressed directly.
    sums = _solve(features.T @ features, TOTAL_RIDGE * len(features), features.T @ totals)
    weight = torch.cat([scores, sums], 1)
    return weight, F.pad(totals.mean(0), (scores.shape[1], 0)) - middle @ weight
