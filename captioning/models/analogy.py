"""RAC's analogical reasoning editor (Shi et al. 2021, section 3.4): UpDown, plus equations 11 to 14.

Shapes: B images, Y entity pairs of an image, R rows, A attention units, V words.

The editor does not feed back into the LSTMs, so in training it runs once, after the time loop.
`plain/analogy.py` has the same equations for one caption, a step at a time.
"""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models import updown
from captioning.models.attentive import Attentive, EncodedPairs, RegionMemory
from captioning.models.base import NetworkConfig
from captioning.models.recurrence import attend


@dataclass(frozen=True)
class AnalogyOptions:
    prototype_gradients: bool = False  # also backpropagate through the pass over the prototypes
    pooling: Literal["attention", "mean"] = "attention"  # the mean is the ablation of section 4.4.2


class AnalogyEditor[MemoryT: RegionMemory, TablesT](Attentive[MemoryT, TablesT]):
    """A mixin that adds the editor to a decoder. List it before the decoder in the base classes."""

    needs_prototypes = True
    options: AnalogyOptions

    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: AnalogyOptions
    ) -> None:
        super().__init__(network, words, width, options)
        if options.pooling == "attention":  # equation 11: W_rb, W_hb, W_b
            self.pair_query = nn.Linear(network.hidden, network.attention, bias=False)
            self.pair_key = nn.Linear(network.hidden, network.attention)
            self.pair_score = nn.Linear(network.attention, 1, bias=False)
        # Equation 14: the columns for r̃. Those for h² are `output`.
        self.pair_output = nn.Linear(network.embedding, words, bias=False)

    def encode(self, images: ImageBatch) -> MemoryT:
        """Encode the images, and build the analogy entity pairs from their prototypes.

        A pair is an entity word of a prototype's caption, with the region feature that the decoder
        attended to when it predicted that word.
        """
        prototypes = images.prototypes
        assert prototypes is not None
        captions, entities, layout = prototypes.captions, prototypes.entities, prototypes.layout
        keys = self.output.bias.new_empty(len(entities), 0)
        if self.options.pooling == "attention":
            learning = torch.is_grad_enabled() and self.options.prototype_gradients
            with torch.set_grad_enabled(learning):
                theirs = self.encode_regions(prototypes.images, many_tokens=False)
                _, alpha = self.unroll(theirs, captions)
                seen = captions.tokens[entities].mix(alpha[entities], theirs.regions)
            keys = self.pair_key(seen)
        said = self.embed(captions.targets[entities])
        memory = super().encode(images)
        # W (Σ β e) = Σ β (W e). Projecting the pairs is cheaper, as there are fewer pairs than
        # tokens.
        real = torch.ones_like(entities, dtype=torch.bool)
        if prototypes.real is not None:
            real, said = prototypes.real, said * prototypes.real[:, None]
        parts = keys, self.pair_output(said), real
        return replace(memory, pairs=EncodedPairs(*map(layout.spread, parts)))

    def analogies(self, memory: MemoryT, layout: Layout, alpha: Tensor) -> Tensor:
        """Return the attention β [R, Y] over the entity pairs (equations 11 and 12)."""
        assert memory.pairs
        if self.options.pooling == "mean":
            real = memory.pairs.mask[layout.image].to(memory.pairs.logits.dtype)
            return real / real.sum(1, keepdim=True).clamp(min=1)
        query = self.pair_query(layout.mix(alpha, memory.regions))
        return attend(
            query, memory.pairs.keys, self.pair_score.weight[0], memory.pairs.mask, layout
        )

    def edit(self, logits: Tensor, memory: MemoryT, layout: Layout, alpha: Tensor) -> Tensor:
        """Add the term of r̃ to the logits (equations 13 and 14). With no pairs, r̃ is zero."""
        assert memory.pairs
        beta = self.analogies(memory, layout, alpha)
        return layout.mix(beta, memory.pairs.logits).add_(logits)

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        memory = self.encode(images)
        _, alpha = self.unroll(memory, captions)
        return {"regions": alpha, "pairs": self.analogies(memory, captions.tokens, alpha)}

    def probe(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Measure whether the editor uses its prototypes.

        `offered` says whether some pair has the next word, and `landed` whether β is then highest
        on such a pair. The loss is computed with the image's own pairs, another image's pairs, and
        none.
        """
        assert images.prototypes is not None
        memory, layout, theirs = self.encode(images), captions.tokens, images.prototypes
        h2, alpha = self.unroll(memory, captions)
        words = theirs.layout.spread(theirs.captions.targets[theirs.entities], -1)[layout.image]
        right = words == captions.targets[:, None]
        offered = right.any(1)
        surest = self.analogies(memory, layout, alpha).argmax(1, keepdim=True)
        pairs = memory.pairs
        assert pairs
        variants = {
            "loss": pairs,
            # The pairs of the previous image in the batch.
            "loss_borrowed": EncodedPairs(*(x.roll(1, 0) for x in vars(pairs).values())),
            "loss_without": replace(pairs, logits=torch.zeros_like(pairs.logits)),
        }
        chance = right.sum(1) / (words >= 0).sum(1)
        landed = right.gather(1, surest)[:, 0] if self.options.pooling == "attention" else chance
        return {
            "offered": offered,
            "landed": landed[offered],
            "landed_by_chance": chance[offered],
        } | {
            name: F.cross_entropy(
                captions.biased(self.logits(replace(memory, pairs=given), layout, h2, alpha)),
                captions.targets,
                reduction="none",
            )
            for name, given in variants.items()
        }


class Analogy(AnalogyEditor[updown.UpDownMemory, updown.UpDownTables], updown.UpDown):
    Options = AnalogyOptions
