"""The planner, which predicts a caption's subject, adjective and verb from the image alone.

Shapes: B images, M regions, N nouns, S nouns that can be subjects, A modifiers, P plans.

The score of a noun with a modifier is Σ_r exp(f_noun(r) + g_modifier(r)) over the regions r. So
both words must be seen in one region, and no weight is specific to a pair. But if no training dog
is black, g still learns that dogs are not black. So each pair's score is divided by its mean over
the training images, and multiplied by how often similar nouns have the modifier.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch
from captioning.composers.planning.inventory import KINDS, PlannerInventory
from captioning.store.weights import read_weights, write_weights

TINY = 1e-30
SIMILARITY_POWER = (
    4  # the exponent of two nouns' cosine; at 0, dogs would be blue as often as shirts
)
ANY_NOUN, ANY_CLASS = 1e-3, 0.1  # smoothing, so that no pair has probability 0


def borrowed_counts(every: Tensor, classes: Tensor, nouns: int) -> Tensor:
    """Estimate the pair counts of the first `nouns` rows of `every` [N, A] from the other rows.

    A noun keeps its total count for each class of modifiers, such as colours. That total is divided
    among the class's modifiers in the proportions of other nouns, weighted by their similarity.
    """
    borrowed = torch.zeros_like(every[:nouns])
    others = 1 - torch.eye(nouns, len(every), device=every.device)
    for members in classes.T:
        counts = every * members
        profile = F.normalize(counts / counts.sum(0).clamp(min=1).sqrt())
        theirs = ((profile[:nouns] @ profile.T) ** SIMILARITY_POWER * others + ANY_NOUN) @ counts
        borrowed += F.normalize(theirs, 1) * (counts[:nouns].sum(1, True) + ANY_CLASS)
    return borrowed


class Planner(nn.Module):
    centre: Tensor  # [width]: the training regions' mean
    counts: Tensor  # how often the training captions have each pair
    usual: Tensor  # each pair's probability, summed over the training images
    kinds: Tensor  # [A, kinds], one-hot
    classes: Tensor  # [A, classes], one-hot

    def __init__(self, inventory: PlannerInventory, width: int) -> None:
        super().__init__()
        self.inventory, nouns, modifiers = inventory, inventory.nouns, len(inventory.modifiers)
        self.words = nn.Linear(width, nouns + modifiers)
        nn.init.zeros_(self.words.weight)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("counts", torch.zeros(nouns, modifiers))
        self.register_buffer("usual", torch.ones(len(inventory.subjects), modifiers))
        for name in ("kinds", "classes"):
            self.register_buffer(
                name, F.one_hot(torch.tensor(getattr(inventory, name))).float(), False
            )

    def forward(self, images: ImageBatch, dropout: float = 0) -> tuple[Tensor, Tensor]:
        """Return exp f [B, M, N] and exp g [B, M, A], each scaled by a constant for each image."""
        regions = F.layer_norm(images.regions.float(), self.centre.shape) - self.centre
        logits = self.words(regions * F.dropout(torch.ones_like(regions[:, :1]), dropout))
        if images.mask is not None:
            logits = logits.masked_fill(~images.mask[..., None], -torch.inf)
        f, g = (z - z.detach().amax((1, 2), True) for z in logits.split(list(self.counts.shape), 2))
        return f.exp(), g.exp()

    def loss(self, images: ImageBatch, bindings: Tensor, dropout: float = 0) -> Tensor:
        """Cross-entropy over all pairs.

        Each row of `bindings` is (image in the batch, noun, modifier).
        """
        (f, g), (image, noun, modifier) = self(images, dropout), bindings.T
        own = (f[image, :, noun] * g[image, :, modifier]).sum(1)
        every = (f.sum(2) * g.sum(2)).sum(1)
        return torch.mean(every.log()[image] - own.clamp(min=TINY).log())

    def shares(self, images: ImageBatch, weights: Tensor | float = 1) -> Tensor:
        """Return pair probabilities [B, S, A].

        An image's adjective pairs sum to 1, as do its verb pairs.
        """
        f, g = self(images)
        evidence: Tensor = (f[..., : len(self.usual)].mT @ g) * weights
        totals = evidence.sum(1, True) @ self.kinds @ self.kinds.T
        return torch.div(evidence, totals.clamp(min=TINY))

    def expected(self, pair_weight: float) -> Tensor:
        """Return prior counts [S, A]: the borrowed counts, mixed with the true ones by `pair_weight`."""
        borrowed = borrowed_counts(self.counts, self.classes, len(self.usual))
        return torch.lerp(borrowed, self.counts[: len(self.usual)], pair_weight)

    @torch.no_grad()
    def plan(self, images: ImageBatch, count: int, pair_weight: float, least: float) -> Tensor:
        """Return plans [B, P, 3] of subject, adjective and verb, each with the likeliest unused pairs.

        A modifier whose probability is below `least` is replaced by the empty modifier of its kind.
        """
        left = self.shares(images, self.expected(pair_weight) / self.usual.clamp(min=TINY))
        lacks = torch.arange(len(KINDS), device=left.device)
        left[..., : len(KINDS)] = 0
        image, plans = torch.arange(len(left), device=left.device), []
        for _ in range(count):
            share, modifier = (left[..., None] * self.kinds).max(2)  # [B, S, kinds]
            noun = share.sum(2).argmax(1)
            chosen = torch.where(share[image, noun] > least, modifier[image, noun], lacks)
            left[image[:, None], noun[:, None], modifier[image, noun]] = 0
            plans.append(torch.cat([noun[:, None], chosen], 1))
        return torch.stack(plans, 1)

    def write(self, path: Path) -> None:
        made_by = {"inventory": asdict(self.inventory), "width": len(self.centre)}
        write_weights(path, self.state_dict(), "planner", made_by)

    @classmethod
    def read(cls, path: Path, device: torch.device) -> Self:
        tensors, made_by = read_weights(path, "planner")
        planner = cls(PlannerInventory(**made_by["inventory"]), made_by["width"])
        planner.load_state_dict(tensors)
        return planner.to(device)
