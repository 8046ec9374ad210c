"""Which content words a picture calls for, as a term in any decoder's logits (docs/composer.md).

B images, R rows, T words said so far, C content words, K kinds of word, V tokens.

A word's *share* is the part of an image's captions that have it. A decoder that is given the true
shares in training learns only where a word goes, and never that dogs are not black.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch, Packed
from captioning.batches.vocabulary import START

FLOOR = 0.03  # what is left of a word's chance when it is not expected, or has been said
KNEE = 1.5  # a score, in standard deviations, above which it has a slope of its own
LEAST_TOTAL, MOST_SHARE = 0.05, 0.95


def summary(images: ImageBatch) -> Tensor:
    """[B, 2 width]: the first region, which in a grid is the whole picture, and the mean region."""
    regions, mask = F.layer_norm(images.regions.float(), images.regions.shape[2:]), images.mask
    real = regions.new_ones(regions.shape[:2]) if mask is None else mask.to(regions.dtype)
    mean = (regions * real[..., None]).sum(1) / real.sum(1, keepdim=True)
    return torch.cat([regions[:, 0], mean], 1)


class WordPredictor(nn.Module):
    """It is fitted before the decoder is trained, so it has buffers and no parameters."""

    weight: Tensor  # [2 width, C + K]: to each word's score, and each kind's total of shares
    offset: Tensor  # [C + K]
    slopes: Tensor  # [2, K]: of a score, and of its part above the knee
    priors: Tensor  # [C]
    usual: Tensor  # [C]: the mean share in training
    kind: Tensor  # [C]
    word_of: Tensor  # [V]: each token's content word, or C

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
        """[B, C]: the log of each word's part of its kind's total, as black's of all colours."""
        below, above = slopes[:, self.kind]
        logits = (priors + below * scores + above * (scores - KNEE).relu()).clamp(-30, 30)
        sums = logits.new_zeros(len(logits), self.kinds).index_add(1, self.kind, logits.exp())
        parts: Tensor = logits - sums.log()[:, self.kind]
        return parts

    def forward(self, images: ImageBatch) -> Tensor:
        """The expected shares [B, C]."""
        with torch.autocast("cuda" if images.regions.is_cuda else "cpu", enabled=False):
            found = summary(images) @ self.weight + self.offset
        scores, totals = found.split([len(self.words), self.kinds], 1)
        parts = self.within_kinds(scores, self.slopes, self.priors).exp()
        return torch.clamp(parts * totals.clamp(min=LEAST_TOTAL)[:, self.kind], max=MOST_SHARE)

    def bias(self, shares: Tensor, said: Tensor) -> Tensor:
        """[R, V], from each row's shares [R, C] and its tokens so far [R, T]."""
        odds = F.pad(shares / self.usual, (0, 1)).scatter(1, self.word_of[said], 0)
        return F.pad((odds[:, :-1] + FLOOR).log(), (0, 1)).index_select(1, self.word_of)

    def packed_bias(self, shares: Tensor, captions: Packed) -> Tensor:
        """[N, V], at every token of the captions of images with these shares [B, C]."""
        steps = captions.inputs.split(captions.sizes)
        inputs = nn.utils.rnn.pad_sequence(list(steps), padding_value=START)  # [R, T]
        later = inputs.shape[1] - 1
        said = [
            F.pad(inputs[:size, : step + 1], (0, later - step), value=START)
            for step, size in enumerate(captions.sizes)
        ]
        return self.bias(shares[captions.tokens.image], torch.cat(said))
