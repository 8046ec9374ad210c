"""CNM's object detector (section 3.2) and attribute modules (section 3.3; Tian and Oh 2019).

The paper does not number its equations. Here (3.2a) is the first one displayed in section 3.2.
Shapes: B images, R rows, N tokens, O objects, K modules, L words of the largest module, E embedding size.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch, Packed
from captioning.models.base import NetworkConfig
from captioning.models.noisy_or import NoisyOr, noisy_or_loss
from captioning.models.recurrence import Shared


def one_hot_loss(log_p: Tensor, right: Tensor) -> Tensor:
    """Return the binary cross-entropy against the one-hot vector `right`, summed over the last axis."""
    return -torch.where(right, log_p, torch.log1p(-log_p.exp().clamp(max=1 - 1e-6))).sum(-1)


class ObjectDetector(nn.Module):
    """CNM's stacked noisy-or: one detector over the regions, and one over their mean.

    If `stacked` is false, there is only the first.
    """

    words: Tensor  # [O]

    def __init__(self, words: list[int], width: int, hidden: int, stacked: bool) -> None:
        super().__init__()
        self.register_buffer("words", torch.tensor(words), persistent=False)
        self.regions = NoisyOr(width, len(words))
        layers = nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, len(words))
        self.whole = nn.Sequential(*layers) if stacked else None

    def start_from(self, frequencies: Tensor) -> None:
        """Initialize the biases from the word frequencies.

        A word's frequency serves as its probability per region, since an image has about as many
        regions as its captions have distinct words.
        """
        rates = frequencies.to(self.words.device)[self.words].log()
        self.regions.bias.detach().copy_(rates)
        if self.whole:
            self.whole.get_parameter("2.bias").detach().copy_(rates + 3)

    def forward(self, images: ImageBatch, mean: Tensor) -> Tensor:
        """Return log(1 - P) for each detector, image and object: [1 or 2, B, O]."""
        absent = [self.regions.log_absent(images)]  # (3.2a)
        if self.whole:
            absent.append(F.logsigmoid(-self.whole(mean).float()))  # (3.2b)
        return torch.stack(absent)

    def loss(self, log_absent: Tensor, captions: Packed, vocabulary: int) -> Tensor:
        """Return loss (3.4b), summed over detectors and captions.

        An object counts as present in an image if any of the image's captions in the batch names
        it.
        """
        said = log_absent.new_zeros(captions.rows.images * vocabulary, dtype=torch.bool)
        said.index_fill_(0, captions.tokens.image * vocabulary + captions.targets, True)
        image = captions.rows.image
        present = said.view(-1, vocabulary)[:, self.words][image]
        each = [noisy_or_loss(detector[image], present) for detector in log_absent]
        return torch.stack(each).sum() * len(image)


@dataclass(frozen=True)
class ModuleWeights:
    hidden: Shared
    labels: Shared
    vectors: Shared  # E_m
    key: Shared
    query: Shared
    initial_key: Shared


class AttributeModules(nn.Module):
    """The K attribute modules and the attention over them.

    Each module is a two-layer network. Their weights are stacked, so that all run at once.
    """

    words: Tensor  # [K, L]; -1 beyond a module's last word

    def __init__(self, lists: list[list[int]], inputs: int, network: NetworkConfig) -> None:
        super().__init__()
        count, longest, units = len(lists), max(map(len, lists)), network.attention
        padded = [words + [-1] * (longest - len(words)) for words in lists]
        self.register_buffer("words", torch.tensor(padded), persistent=False)
        self.hidden = nn.Linear(inputs, count * units)
        self.labels = nn.Parameter(torch.empty(count, longest, units).uniform_(-1, 1) / units**0.5)
        self.label_bias = nn.Parameter(torch.zeros(count, 1, longest))
        # W_m, W_g, W_i, W_z
        self.key = nn.Linear(network.embedding, units, bias=False)
        self.query = nn.Linear(network.hidden, units)
        self.initial_key = nn.Linear(network.embedding, units, bias=False)
        self.score = nn.Linear(units, 1, bias=False)

    def shared(self, embedding: Tensor) -> ModuleWeights:
        matrices = (self.hidden.weight, self.labels, embedding[self.words].mT)
        layers = (self.key, self.query, self.initial_key)
        return ModuleWeights(*map(Shared, (*matrices, *(layer.weight for layer in layers))))

    def forward(
        self, weights: ModuleWeights, inputs: Tensor, state: Tensor, initial: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return ĉ [R, E], log P^m [R, K, L] and log α̂ [R, K + 1]. `state` is h^s, `initial` w^init."""
        count = len(self.words)
        hidden = weights.hidden(inputs).add_(self.hidden.bias).relu_()
        logits = weights.labels(hidden.unflatten(1, (count, -1)).transpose(0, 1)) + self.label_bias
        log_p = logits.float().masked_fill(self.words[:, None] < 0, -1e9).log_softmax(2)  # (3.3a)
        vectors = weights.vectors(log_p.exp())
        keys = weights.key(vectors.flatten(0, 1)).unflatten(0, (count, -1))
        keys = torch.cat([keys, weights.initial_key(initial)[None]])
        z = (keys + weights.query(state).add_(self.query.bias)).tanh_() @ self.score.weight[0]
        log_alpha = z.float().log_softmax(0)  # (3.3b), (3.3e)
        # (3.3c) to (3.3g) at once, since (1 - β) α_i = α̂_i.
        composed = (log_alpha.exp()[..., None] * torch.cat([vectors, initial[None]])).sum(0)
        return composed, log_p.transpose(0, 1), log_alpha.T

    def loss(self, log_p: Tensor, log_alpha: Tensor, targets: Tensor) -> Tensor:
        """Return the attribute and composition losses, Σ_m L^m + L_c, summed over tokens."""
        right = self.words == targets[:, None, None]  # [N, K, L]
        active = right.any(2)  # M^m
        attributes = one_hot_loss(log_p, right) * active  # (3.4c)
        composition = one_hot_loss(log_alpha, F.pad(active, (0, 1))) * active.any(1)  # (3.4d)
        return attributes.sum() + composition.sum()
