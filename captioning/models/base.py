"""`Captioner`: the interface between a model and the trainer or the beam search.

Shapes: B images, M regions, R rows (captions or beam hypotheses), N tokens in a batch.
"""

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

type State = tuple[Tensor, ...]  # the decoder's state; each tensor has one row per hypothesis
type WordLists = dict[str, list[int]]

# Each model chooses these two types. Callers only pass their values back to the model, and so can
# write `Captioner` without type arguments.
MemoryT = TypeVar("MemoryT", default=Any)  # the encoded images, which `encode` returns
TablesT = TypeVar("TablesT", default=Any)  # the precomputed weights, which `tables` returns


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
    """The settings under `models.<name>.options`: an instance of the model's `Options` class."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


@dataclass(frozen=True)
class NoOptions:
    pass


class Captioner(nn.Module, ABC, Generic[MemoryT, TablesT]):
    Options: ClassVar[type] = NoOptions  # the type of `models.<name>.options`
    needs_prototypes: ClassVar[bool] = False
    # If true, the constructor takes them as its last argument.
    needs_word_lists: ClassVar[bool] = False
    # True if padded batches (`batches/fixed.py`) give the same loss.
    takes_padding: ClassVar[bool] = False
    brings_tokenizer: ClassVar[bool] = False
    # True if the model learns from no text but the split's captions. None for a plug-in that does
    # not say.
    closed: ClassVar[bool | None] = True
    output: nn.Linear  # the layer that produces the logits

    def __init__(
        self, network: NetworkConfig, words: int, width: int, options: ModelOptions
    ) -> None:
        """`words` is the size of the vocabulary, and `width` the size of a region's feature vector."""
        super().__init__()
        self.network, self.words, self.width, self.options = network, words, width, options
        self.lists: WordLists = {}
        self.lstm = lstm
        self.word_predictor: WordPredictor | None = None  # set when training the learned composer

    @classmethod
    def make_tokenizer(cls, options: Any) -> Tokenizer | None:
        """Return the model's own tokenizer, or None if it uses the split's vocabulary."""
        return None

    @classmethod
    def save_pretrained(cls, options: Any, folder: Path) -> None:
        """Write into an export's `folder` any pretrained files that the checkpoint does not hold."""

    @classmethod
    def options_for_folder(cls, options: Any, folder: Path) -> Any:
        """Return options that load the pretrained files from `folder` and not from the Hub."""
        return options

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def features(self, images: ImageBatch) -> tuple[Tensor, Tensor]:
        """Return the region features [B, M, width] and their mean, after any `network.normalize`."""
        features, mask = images.regions.to(next(self.parameters()).dtype), images.mask
        if self.network.normalize:
            features = F.layer_norm(features, (self.width,))
        if mask is None:
            return features, features.mean(1)
        return features, (features * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def start_from(self, frequencies: Tensor) -> None:
        """Initialize the output bias, so that the untrained model predicts the word frequencies.

        If the LSTMs have to learn those frequencies, they saturate and need epochs to recover.
        """
        self.output.bias.detach().copy_(frequencies.log())

    def fit_start(self, frequencies: Tensor, batches: Iterable[tuple[ImageBatch, Packed]]) -> None:
        """Initialize any weights that are fitted by a pass over the training images and captions."""

    @abstractmethod
    def encode(self, images: ImageBatch) -> MemoryT:
        """Encode the images. The result, called the memory, serves all their captions and beams."""

    @abstractmethod
    def predict(self, memory: MemoryT, captions: Packed) -> Tensor:
        """Return the logits [N, words] at every token, with teacher forcing."""

    def with_word_bias(self, images: ImageBatch, captions: Packed) -> Packed:
        """Attach the word predictor's logit bias to the captions, if the model has a predictor."""
        if not (predictor := self.word_predictor):
            return captions
        return replace(captions, bias=predictor.packed_bias(predictor(images), captions))

    def loss(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        """Return the mean loss per token.

        `sampling` is the probability of scheduled sampling: that an input word is replaced by one
        sampled from the model. Models without scheduled sampling ignore it.
        """
        logits = self.predict(self.encode(images), captions)
        return F.cross_entropy(captions.biased(logits), captions.targets)

    def backward(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        """Run the forward and backward passes, and return the loss."""
        with mixed_precision(images.regions.device):
            loss = self.loss(images, captions, sampling)
        loss.backward()
        return loss.detach()

    def begin_epoch(self, epoch: int) -> None:
        """Prepare for an epoch. `epoch` is the number of finished cross-entropy epochs."""

    @abstractmethod
    def tables(self) -> TablesT:
        """Precompute whatever decoding needs that depends only on the weights."""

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
        """Decode one step. Return the logits [R, words] of the word after `words`, and the new state.

        `state` is None at the first step. Row r continues row `parents[r]` of `state`, or row r if
        `parents` is None. So a model can process a parent's state once for all of its children.
        """

    def compile_steps(self) -> None:
        """Compile the LSTM cell with `torch.compile`."""
        # `attend` is not compiled: on a CPU, torch 2.10 then computes wrong gradients for its keys.
        self.lstm = torch.compile(lstm, dynamic=True)

    @abstractmethod
    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Return each token's attention weights, keyed by "regions" and any "pairs" or "modules"."""

    def probe(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Return diagnostics of the model's components, by name. The report averages each tensor."""
        return {}
