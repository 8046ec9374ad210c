"""The base of decoders that attend to regions. RAC's editor hooks into them through `edit`.

Shapes: B images, M regions, N tokens, H hidden units, A attention units, Y entity pairs, V words.
"""

from abc import abstractmethod
from dataclasses import dataclass, field

from torch import Tensor, nn

from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.base import Captioner


@dataclass(frozen=True)
class EncodedPairs:
    """RAC's analogy entity pairs: the entity words of an image's prototypes, with their regions."""

    keys: Tensor  # [B, Y, A]: W_hb r̂'_i; with mean pooling, A is 0
    logits: Tensor  # [B, Y, V]: the term of e_i in equation 14; zero beyond the last pair
    mask: Tensor  # [B, Y]


@dataclass(frozen=True)
class RegionMemory:
    """The encoded regions of a batch of images, and their entity pairs if the model is RAC."""

    regions: Tensor  # [B, M, H]: r_i
    mask: Tensor | None  # [B, M]
    pairs: EncodedPairs | None = field(default=None, kw_only=True)


class Attentive[MemoryT: RegionMemory, TablesT](Captioner[MemoryT, TablesT]):
    takes_padding = True
    dropout: nn.Dropout

    @abstractmethod
    def embed(self, words: Tensor) -> Tensor: ...

    @abstractmethod
    def encode_regions(self, images: ImageBatch, many_tokens: bool) -> MemoryT:
        """Encode the regions, without RAC's entity pairs.

        `many_tokens` says that more tokens will attend to each image than it has regions. It is
        then cheaper to project every region once than to project each token's attended feature.
        """

    @abstractmethod
    def unroll(self, memory: MemoryT, captions: Packed) -> tuple[Tensor, Tensor]:
        """Return the top hidden state [N, H] and the attention α [N, M], with teacher forcing."""

    def encode(self, images: ImageBatch) -> MemoryT:
        return self.encode_regions(images, many_tokens=True)

    def edit(self, logits: Tensor, memory: MemoryT, layout: Layout, alpha: Tensor) -> Tensor:
        """Return the logits unchanged. RAC overrides this to add its editor's term."""
        return logits

    def logits(self, memory: MemoryT, layout: Layout, top: Tensor, alpha: Tensor) -> Tensor:
        return self.edit(self.output(self.dropout(top)), memory, layout, alpha)

    def predict(self, memory: MemoryT, captions: Packed) -> Tensor:
        return self.logits(memory, captions.tokens, *self.unroll(memory, captions))

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        return {"regions": self.unroll(self.encode(images), captions)[1]}
