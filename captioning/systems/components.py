"""The networks and the vocabulary that a system loads, from a workspace or from an export."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from captioning.batches.loader import Indices, Loader
from captioning.batches.sentences import join_words
from captioning.batches.vocabulary import Tokenizer, Vocabulary
from captioning.decoding.rules import NO_RULES, Rules
from captioning.models.base import Captioner
from captioning.models.checkpoint import read_model
from captioning.retrieval.vse import Vse
from captioning.systems.collection import Collection
from captioning.vision.embedders.base import Embedder, TextEmbedder
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.passages import Passages
from captioning.vision.text_vectors import TextVectors


@dataclass(frozen=True)
class ComponentFiles:
    model: Path
    vocabulary: Path
    prior: Path
    planner: Path
    vse: Path
    evidence: Path
    frequencies: Path


@dataclass
class Components:
    """Each member is loaded on first use, so files that the system does not use need not exist."""

    files: ComponentFiles
    embed: EmbedConfig
    device: torch.device
    trust_code: bool  # whether the checkpoint may name a plug-in, whose code then runs
    keep_texts: bool = False  # store text embeddings in the user's cache, for other systems
    step: int | None = None  # use the weights from this training step, not the final ones
    rules: Rules = NO_RULES  # constraints on every beam search of the system

    @cached_property
    def model(self) -> Captioner:
        return read_model(self.files.model, self.device, self.trust_code, self.step)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.read(self.files.vocabulary)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.model.make_tokenizer(self.model.options) or self.vocabulary

    @cached_property
    def prior(self) -> Captioner:
        return read_model(self.files.prior, self.device)

    @cached_property
    def vse(self) -> Vse:
        return Vse.read(self.files.vse, self.device)

    @cached_property
    def embedder(self) -> Embedder[Any]:
        return self.embed.part.loaded(self.device)

    def _text_embedder(self) -> TextEmbedder[Any]:
        assert isinstance(self.embedder, TextEmbedder)
        return self.embedder

    @cached_property
    def texts(self) -> TextVectors:
        return TextVectors(self.embed, self.device, self._text_embedder, self.keep_texts)

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.embed)

    def spelled(self, words: list[int]) -> str:
        return join_words(self.tokenizer.decode(words))


@dataclass(frozen=True)
class Queries:
    """The images of a collection that are to be captioned, and the loader that batches them."""

    collection: Collection
    images: Indices
    loader: Loader
