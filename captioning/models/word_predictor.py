"""Predict an image's content words, and turn the prediction into a bias on a decoder's logits.

This is part of the learned composer (docs/composer.md).
Shapes: B images, R rows, T words generated so far, C content words, K kinds of word, V tokens.

A word's *share* is the fraction of an image's captions that contain it. In training the decoder is
given the true shares. So it learns only where a word goes in a sentence, and not which words occur
together: it never learns that dogs are not black.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch, Packed
from captioning.batches.vocabulary import START

FLOOR = 0.03  # the factor on the odds of a word that is not expected, or is already said
KNEE = 1.5  # scores above this many standard deviations get a slope of their own
LEAST_TOTAL, MOST_SHARE = 0.05, 0.95


def summary(images: ImageBatch) -> Tensor:
    """Concatenate each image's first region and its mean region: [B, 2 × width].

    With grid features, the first region is the whole image.
    """
    regions, mask = F.layer_norm(images.regions.float(), images.regions.shape[2:]), images.mask
    real = regions.new_ones(regions.shape[:2]) if mask is None else mask.to(regions.dtype)
    mean = (regions * real[..., None]).sum(1) / real.sum(1, keepdim=True)
    return torch.cat([regions[:, 0], mean], 1)


class WordPredictor(nn.Module):
    """Predicts word shares. It is fitted before the decoder is trained, so its weights are buffers."""

    weight: Tensor  # [2 × width, C + K]: gives each word's score, and each kind's total share
    offset: Tensor  # [C + K]
    slopes: Tensor  # [2, K]: the slope of a score, and the extra slope above KNEE
    priors: Tensor  # [C]
    usual: Tensor  # [C]: the mean share in training
    kind: Tensor  # [C]
    word_of: Tensor  # [V]: the index of each token's content word, or C if it is not one

    def __init__(self, words: list[str], kinds: int, width: int, tokens: int) -> None:
        super().__init__()
        self.words, self.kinds, count = words, kinds, len(words)
        self.register_buffer("weight", torch.zeros(2 * width, count + kinds))
        self.register_buffer("offset", torch.zeros(count + kinds))
        self.register_buffer("slopes", torch.zeros(2, kinds))
        self.register_buffer("priors", torch.zeros(count))
        self.register_buffer("usual", torch.ones(count))
        self.register_buffer("kind", torch.zeros(count, dtype=torch.int64))
        self.register_buffer("word_of", torch.full((tokens,), count))

    def within_kinds(self, scores: Tensor, slopes: Tensor, priors: Tensor) -> Tensor:
        """Return each word's log-probability [B, C] within its kind, such as "black" among colours."""
        below, above = slopes[:, self.kind]
        logits = (priors + below * scores + above * (scores - KNEE).relu()).clamp(-30, 30)
        sums = logits.new_zeros(len(logits), self.kinds).index_add(1, self.kind, logits.exp())
        parts: Tensor = logits - sums.log()[:, self.kind]
        return parts

    def forward(self, images: ImageBatch) -> Tensor:
        """Return the predicted share [B, C] of each content word."""
        with torch.autocast("cuda" if images.regions.is_cuda else "cpu", enabled=False):
            found = summary(images) @ self.weight + self.offset
        scores, totals = found.split([len(self.words), self.kinds], 1)
        parts = self.within_kinds(scores, self.slopes, self.priors).exp()
        return torch.clamp(parts * totals.clamp(min=LEAST_TOTAL)[:, self.kind], max=MOST_SHARE)

    def bias(self, shares: Tensor, said: Tensor) -> Tensor:
        """Return the logit bias [R, V], given each row's shares [R, C] and tokens so far [R, T]."""
        odds = F.pad(shares / self.usual, (0, 1)).scatter(1, self.word_of[said], 0)
        return F.pad((odds[:, :-1] + FLOOR).log(), (0, 1)).index_select(1, self.word_of)

    def packed_bias(self, shares: Tensor, captions: Packed) -> Tensor:
        """Return the logit bias [N, V] at every token of the captions, given their images' shares."""
        steps = captions.inputs.split(captions.sizes)
        inputs = nn.utils.rnn.pad_sequence(list(steps), padding_value=START)  # [R, T]
        later = inputs.shape[1] - 1
        said = [
            F.pad(inputs[:size, : step + 1], (0, later - step), value=START)
            for step, size in enumerate(captions.sizes)
        ]
        return self.bias(shares[captions.tokens.image], torch.cat(said))
