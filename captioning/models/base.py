"""What the trainer and the beam search ask of every model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import Field, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from typing_extensions import TypeVar  # with defaults, which Python has from 3.13; torch brings it

from captioning.base.devices import mixed_precision
from captioning.base.errors import at_least, require
from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.batches.vocabulary import Tokenizer
from captioning.models.recurrence import lstm
from captioning.models.word_predictor import WordPredictor

type State = tuple[Tensor, ...]  # one row for each hypothesis
type WordLists = dict[str, list[int]]

# A model's own types. Callers only hand them back, and so can write `Captioner` without them.
MemoryT = TypeVar("MemoryT", default=Any)  # what `encode` gives
TablesT = TypeVar("TablesT", default=Any)  # what `tables` gives


@dataclass(frozen=True)
class NetworkConfig:
    embedding: int = 1000
    hidden: int = 1000
    attention: int = 512
    dropout: float = 0.5
    normalize: bool = False  # bring each region's features to zero mean and unit variance

    def __post_init__(self) -> None:
        at_least(1, self, "embedding", "hidden", "attention")
        require(0 <= self.dropout < 1, f"dropout must be from 0 to below 1, not {self.dropout}")


class ModelOptions(Protocol):
    """`models.<name>.options`, as the dataclass that the model names in `Options`."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


@dataclass(frozen=True)
class NoOptions:
    pass


class Captioner(nn.Module, ABC, Generic[MemoryT, TablesT]):
    Options: ClassVar[type] = NoOptions  # the type of `models.<name>.options`
    needs_prototypes: ClassVar[bool] = False
    needs_word_lists: ClassVar[bool] = False  # if so, they are the constructor's last argument
    takes_padding: ClassVar[bool] = False  # its loss is the same on `batches/fixed.py`'s batches
    brings_tokenizer: ClassVar[bool] = False
    # It learns from the split's captions alone. None, for a plug-in that declares nothing.
    closed: ClassVar[bool | None] = True
    output: nn.Linear  # to the logits

    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: ModelOptions
    ) -> None:
        """`words` is the size of its tokenizer, and `width` that of a region's features."""
        super().__init__()
        self.network, self.words, self.width, self.options = network, words, width, options
        self.lists: WordLists = {}
        self.lstm = lstm
        self.word_predictor: WordPredictor | None = None  # if it is trained to compose

    @classmethod
    def make_tokenizer(cls, options: Any) -> Tokenizer | None:
        """Its own, if it `brings_tokenizer`. Other models use the split's list of words."""
        return None

    @classmethod
    def save_pretrained(cls, options: Any, folder: Path) -> None:
        """For an export: write what it loads from elsewhere than its checkpoint, if anything."""

    @classmethod
    def reading_from(cls, options: Any, folder: Path) -> Any:
        """The options under which it loads that from the folder."""
        return options

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def features(self, images: ImageBatch) -> tuple[Tensor, Tensor]:
        """The regions [B, M, width], normalized if the network says so, and their mean."""
        features, mask = images.regions.to(next(self.parameters()).dtype), images.mask
        if self.network.normalize:
            features = F.layer_norm(features, (self.width,))
        if mask is None:
            return features, features.mean(1)
        return features, (features * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def start_from(self, frequencies: Tensor) -> None:
        """Make an untrained model predict each word at its share of the training tokens.

        Left to learn those shares, the LSTMs saturate to do it, and need epochs to recover.
        """
        self.output.bias.detach().copy_(frequencies.log())

    def fit_start(self, frequencies: Tensor, batches: Iterable[tuple[ImageBatch, Packed]]) -> None:
        """Set the first weights that need a pass over the training images and their captions."""

    @abstractmethod
    def encode(self, images: ImageBatch) -> MemoryT:
        """The memory: all that is computed once an image, for all its captions and beams."""

    @abstractmethod
    def predict(self, memory: MemoryT, captions: Packed) -> Tensor:
        """Teacher forcing: logits [N, words] at every token."""

    def expecting(self, images: ImageBatch, captions: Packed) -> Packed:
        """The captions with the term that decoding would add to their logits, if there is one."""
        if not (predictor := self.word_predictor):
            return captions
        return replace(captions, bias=predictor.packed_bias(predictor(images), captions))

    def loss(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        """The mean loss a token.

        In a model with scheduled sampling, an input word is its own draw with chance `sampling`.
        """
        logits = self.predict(self.encode(images), captions)
        return F.cross_entropy(captions.biased(logits), captions.targets)

    def backward(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        """Give the parameters their gradients, and return the loss."""
        with mixed_precision(images.regions.device):
            loss = self.loss(images, captions, sampling)
        loss.backward()
        return loss.detach()

    def begin_epoch(self, epoch: int) -> None:
        """Called with the number of cross-entropy epochs that are done."""

    @abstractmethod
    def tables(self) -> TablesT:
        """All that decoding can compute once from the weights alone."""

    @abstractmethod
    def step(
        self,
        tables: TablesT,
        memory: MemoryT,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        """Logits [R, words] for the word after `words`, and the new state.

        `state` is None at the first step. Row r continues `state`'s row `parents[r]`, or its row r
        if `parents` is None: work on the state alone is thus done once for all its children.
        """

    def compile_steps(self) -> None:
        """Pass the time loop's LSTM cells through `torch.compile`."""
        # Not `attend`: compiled by torch 2.10 for a CPU, it gave its keys wrong gradients.
        self.lstm = torch.compile(lstm, dynamic=True)

    @abstractmethod
    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Each token's weights: over "regions", and over "pairs" or "modules" if it has those."""

    def probe(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Checks of the model's own parts: for each, the values to be averaged in the report."""
        return {}
