"""`captioning.Model`, the base class for a user's own captioner, and its adapter to `Captioner`.

Shapes: B images, M regions, R rows (captions or beam hypotheses), V words.
"""

from abc import ABC, abstractmethod
from dataclasses import is_dataclass
from inspect import getattr_static
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from captioning.base.errors import CaptioningError, require
from captioning.base.plugins import plugin_class
from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.batches.vocabulary import Tokenizer
from captioning.models.base import Captioner, NetworkConfig, NoOptions, State

type Tensors = tuple[Tensor, ...]


class Model(nn.Module, ABC):
    """A captioner defined by `encode` and `step`. Training, beam search and export use those two."""

    Options: ClassVar[type] = NoOptions  # a dataclass, filled from `models.<name>.options`
    # Set to True if the model is trained on no text but the split's captions, and to False
    # otherwise.
    closed: ClassVar[bool | None] = None

    def __init__(self, network: NetworkConfig, words: int, width: int, options: Any) -> None:
        """`words` is the vocabulary size V, and `width` the size of a region's feature vector."""
        super().__init__()

    @classmethod
    def make_tokenizer(cls, options: Any) -> Tokenizer | None:
        """Return the model's own tokenizer, whose size is then V, or None for the split's vocabulary."""
        return None

    @abstractmethod
    def encode(self, regions: Tensor, mask: Tensor) -> Tensors:
        """Encode `regions` [B, M, width] as a tuple of tensors, each of shape [B, ...].

        `mask` [B, M] is true for real regions and false for padding.
        """

    @abstractmethod
    def step(self, image: Tensors, words: Tensor, state: Tensors | None) -> tuple[Tensor, Tensors]:
        """Return the logits [R, V] of the word after `words` [R], and the new state.

        The state is a tuple of tensors, each of shape [R, ...], and is None at the first word.
        `image` is the result of `encode`, indexed so that row r holds the image of row r.
        """

    def start_from(self, frequencies: Tensor) -> None:
        """Optionally initialize weights from each word's relative frequency [V] in training."""


class Adapter(Captioner):
    """Makes a `Model` into a `Captioner`. It wraps the model, so their attribute names cannot clash."""

    wraps: ClassVar[type[Model]]

    def __init__(self, network: NetworkConfig, words: int, width: int, options: Any) -> None:
        super().__init__(network, words, width, options)
        self.own = self.wraps(network, words, width, options)

    @classmethod
    def make_tokenizer(cls, options: Any) -> Tokenizer | None:
        return cls.wraps.make_tokenizer(options)

    def _checked(self, given: object, rows: int, what: str) -> Tensors:
        if isinstance(given, tuple | list) and all(
            isinstance(part, Tensor) and part.shape[:1] == (rows,) for part in given
        ):
            return tuple(given)
        raise CaptioningError(
            f"{self.wraps.__name__}.{what} must be a tuple of tensors whose first axis has the "
            f"batch's {rows} rows"
        )

    def start_from(self, frequencies: Tensor) -> None:
        with torch.no_grad():
            self.own.start_from(frequencies.to(self.device, torch.float32))

    def encode(self, images: ImageBatch) -> Tensors:
        regions, mask = self.features(images)[0], images.mask
        if mask is None:
            mask = regions.new_ones(regions.shape[:2], dtype=torch.bool)
        return self._checked(self.own.encode(regions, mask), len(regions), "encode's result")

    def _step(
        self, memory: Tensors, layout: Layout, words: Tensor, state: State | None
    ) -> tuple[Tensor, State]:
        image = tuple(part.index_select(0, layout.image) for part in memory)
        logits, state = self.own.step(image, words, state)
        require(
            logits.shape == (len(words), self.words),
            f"{self.wraps.__name__}.step must give logits of shape {[len(words), self.words]}, "
            f"not {list(logits.shape)}",
        )
        return logits, self._checked(state, len(words), "step's state")

    def predict(self, memory: Tensors, captions: Packed) -> Tensor:
        state: State | None = None
        steps = []
        for words in captions.inputs.split(captions.sizes):
            state = state and tuple(part[: len(words)] for part in state)
            logits, state = self._step(memory, captions.rows[: len(words)], words, state)
            steps.append(logits)
        return torch.cat(steps)

    def tables(self) -> None:
        return None

    def step(
        self,
        tables: None,
        memory: Tensors,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        if state is not None and parents is not None:
            state = tuple(part.index_select(0, parents) for part in state)
        logits, state = self._step(memory, layout, words, state)
        return logits.clone(), state  # the search modifies the logits in place

    def attention(self, images: ImageBatch, captions: Packed) -> Any:
        raise CaptioningError(f"{self.wraps.__name__} does not show what it attends to")


def plugin_architecture(name: str) -> type[Captioner]:
    """Import and check the class `module:Class`, and return it as a subclass of `Captioner`."""
    found = plugin_class(name, "architecture")
    if not issubclass(found, Model | Captioner):
        raise CaptioningError(
            f"architecture is {name}, which is not a subclass of captioning.Model"
        )
    missing = " and ".join(sorted(found.__abstractmethods__))
    require(not missing, f"architecture is {name}, which lacks the method {missing}")
    require(
        is_dataclass(found.Options), f"architecture is {name}, whose Options is not a dataclass"
    )
    if issubclass(found, Captioner):
        own = (base for base in found.__mro__ if not base.__module__.startswith("captioning."))
        if not any("closed" in vars(base) for base in own):
            found.closed = None  # a plug-in must not inherit this claim from a built-in model
        return found
    members = {"wraps": found, "Options": found.Options, "closed": found.closed}
    members["brings_tokenizer"] = (
        getattr_static(found, "make_tokenizer") is not vars(Model)["make_tokenizer"]
    )
    return type(found.__name__, (Adapter,), members)
