"""What a system is made of. A workspace and an export keep the same files in different places."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from captioning.batches.loader import Indices, Loader
from captioning.batches.sentences import join_words
from captioning.batches.vocabulary import Tokenizer, Vocabulary
from captioning.decoding.rules import NO_RULES, Rules
from captioning.models.base import Captioner
from captioning.models.checkpoint import read_model
from captioning.retrieval.vse import Vse
from captioning.systems.collection import Collection
from captioning.vision.embedders import EmbedConfig, Embedder, make_embedder
from captioning.vision.passages import Passages
from captioning.vision.text_vectors import TextVectors


@dataclass(frozen=True)
class Files:
    model: Path
    vocabulary: Path
    prior: Path
    planner: Path
    vse: Path
    evidence: Path


@dataclass
class Parts:
    """Each is read when it is first used, so a file that the system does without need not exist."""

    files: Files
    embed: EmbedConfig
    device: torch.device
    trust_code: bool  # may the checkpoint name a plug-in?
    keep_texts: bool = False  # in the user's cache, for other systems that write the same captions
    step: int | None = None  # of training, for weights other than the final ones
    rules: Rules = NO_RULES  # which every beam search of the system follows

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
    def embedder(self) -> Embedder:
        return make_embedder(self.embed, self.device)

    @cached_property
    def texts(self) -> TextVectors:
        return TextVectors(self.embed, self.device, lambda: self.embedder, self.keep_texts)

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.embed)

    def spelled(self, words: list[int]) -> str:
        return join_words(self.tokenizer.decode(words))


@dataclass(frozen=True)
class Queries:
    """The images of a collection that are to be captioned, and their batches."""

    collection: Collection
    images: Indices
    loader: Loader
