"""Fit a `WordPredictor`. Shapes: N images, D features, C content words."""

import torch
from torch import Tensor
from torch.nn import functional as F

from captioning.base.errors import require
from captioning.batches.vocabulary import UNKNOWN, Tokenizer
from captioning.composers.recombining.content_words import ContentWords
from captioning.models.word_predictor import WordPredictor
from captioning.models.word_regression import linear_map

FOLDS = 4
STEPS, RATE, PENALTY = 50, 0.2, 0.3  # settings of the calibration


def _calibrate(predictor: WordPredictor, scores: Tensor, shares: Tensor) -> None:
    slopes = F.pad(torch.ones_like(predictor.slopes[:1]), (0, 0, 0, 1)).requires_grad_()
    shifts, priors = torch.zeros_like(predictor.usual).requires_grad_(), predictor.usual.log()
    optimizer = torch.optim.Adam([slopes, shifts], RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for _ in range(STEPS):
        optimizer.zero_grad()
        fit = (predictor.within_kinds(scores, slopes, priors + shifts) * shares).sum()
        (PENALTY * shifts.square().sum() - fit).backward()
        optimizer.step()
        schedule.step()
    predictor.slopes[:], predictor.priors[:] = slopes.detach(), priors + shifts.detach()


def fit_predictor(
    features: Tensor, shares: Tensor, content: ContentWords, tokenizer: Tokenizer
) -> WordPredictor:
    """Fit to image features [N, D] and word shares [N, C]. Scores are calibrated out of fold."""
    require(len(features) >= 2 * FOLDS, f"train.compose needs {2 * FOLDS} training images")
    count, kinds = len(content.lemmas), max(content.kinds) + 1
    predictor = WordPredictor(content.lemmas, kinds, features.shape[1] // 2, len(tokenizer))
    predictor.kind[:] = torch.tensor(content.kinds)
    predictor.usual[:] = shares.mean(0).clamp(min=0.1 / len(shares))
    for word, number in content.numbers.items():
        tokens = tokenizer.encode([word])
        if len(tokens) == 1 and tokens[0] > UNKNOWN:  # words of several tokens get no bias
            predictor.word_of[tokens[0]] = number

    scale = features.std(0).clamp(min=1e-3)
    features, totals = features / scale, shares @ F.one_hot(predictor.kind).float()
    scores = torch.empty_like(shares)
    for fold in range(FOLDS):
        own = torch.arange(len(features)) % FOLDS == fold
        weight, offset = linear_map(features[~own], shares[~own], totals[~own])
        scores[own] = (features[own] @ weight + offset)[:, :count]
        predictor.weight += weight / scale[:, None] / FOLDS
        predictor.offset += offset / FOLDS
    deviation = scores.std(0).clamp(min=1e-6)
    predictor.weight[:, :count] /= deviation
    predictor.offset[:count] /= deviation
    _calibrate(predictor, scores / deviation, shares)
    return predictor
