"""A decoder that attends to regions, with a place for RAC's editor to add to its logits.

B images, M regions, N tokens, H hidden units, A attention units, Y entity pairs, V words.
"""

from abc import abstractmethod
from dataclasses import dataclass, field

from torch import Tensor, nn

from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.base import Captioner


@dataclass(frozen=True)
class Pairs:
    keys: Tensor  # [B, Y, A]: W_hb r̂'_i; with mean pooling, A is 0
    logits: Tensor  # [B, Y, V]: the term of e_i in equation 14; zero beyond the last pair
    mask: Tensor  # [B, Y]


@dataclass(frozen=True)
class Seen:
    regions: Tensor  # [B, M, H]: r_i
    mask: Tensor | None  # [B, M]
    pairs: Pairs | None = field(default=None, kw_only=True)


class Attentive[Memory: Seen, Tables](Captioner[Memory, Tables]):
    takes_padding = True
    dropout: nn.Dropout

    @abstractmethod
    def embed(self, words: Tensor) -> Tensor: ...

    @abstractmethod
    def remember(self, images: ImageBatch, often: bool) -> Memory:
        """`often` says that each image will be read for more tokens than it has regions."""

    @abstractmethod
    def unroll(self, memory: Memory, captions: Packed) -> tuple[Tensor, Tensor]:
        """Teacher forcing: the top state [N, H] and α [N, M] at every token."""

    def encode(self, images: ImageBatch) -> Memory:
        return self.remember(images, often=True)

    def edit(self, logits: Tensor, memory: Memory, layout: Layout, alpha: Tensor) -> Tensor:
        return logits

    def logits(self, memory: Memory, layout: Layout, top: Tensor, alpha: Tensor) -> Tensor:
        return self.edit(self.output(self.dropout(top)), memory, layout, alpha)

    def predict(self, memory: Memory, captions: Packed) -> Tensor:
        return self.logits(memory, captions.tokens, *self.unroll(memory, captions))

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        return {"regions": self.unroll(self.encode(images), captions)[1]}
