"""Set up CNM's word lists and word vectors from one split's training captions."""

import logging
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

import torch
from torch import nn

from captioning.base.errors import require, some
from captioning.batches.vocabulary import SPECIAL, Vocabulary
from captioning.language.vectors import word_vectors
from captioning.models.base import WordLists

log = logging.getLogger(__name__)


class LexicalOptions(Protocol):
    """The fields of `ModulesOptions` that this module reads.

    Importing that class would make every model's training stage depend on CNM's code.
    """

    @property
    def objects(self) -> str: ...
    @property
    def attributes(self) -> Sequence[str]: ...
    @property
    def word_lists(self) -> Mapping[str, Sequence[str]]: ...
    @property
    def object_words(self) -> int: ...
    @property
    def attribute_words(self) -> int: ...
    @property
    def vectors(self) -> Literal["learned", "spacy", "glove"]: ...
    @property
    def vectors_from(self) -> str | None: ...


def choose_lists(
    derived: Mapping[str, list[str]], options: LexicalOptions, vocabulary: Vocabulary
) -> WordLists:
    """Return the word ids of the object detector and of each attribute module.

    Words in the user's own lists are removed from the `derived` lists, so no word is in two
    modules.
    """
    own: dict[str, list[str]] = {}
    known, taken = set(vocabulary.words), set[str]()
    for name, listed in options.word_lists.items():
        words = dict.fromkeys(word.strip().lower() for word in listed)
        require(taken.isdisjoint(words), f"word_lists has {some(taken & set(words))} in two lists")
        if unknown := [word for word in words if word not in known]:
            log.warning("word_lists.%s: the vocabulary lacks %s", name, some(unknown))
        own[name] = [word for word in words if word in known]
        require(own[name], f"word_lists.{name} has no word that is in the vocabulary")
        taken.update(words)
    sizes = {"object": options.object_words} | dict.fromkeys(
        options.attributes, options.attribute_words
    )
    lists = {
        name: [w for w in derived[name] if w not in taken][:n] for name, n in sizes.items()
    } | own
    require(
        lists["object"] or options.objects == "none", "the training captions have no noun to detect"
    )
    if empty := [name for name, words in lists.items() if not words]:
        log.warning(
            "the training captions have no %s word, so that module is left out", some(empty)
        )
    return {name: vocabulary.encode(words) for name, words in lists.items() if words}


def load_vectors(embedding: nn.Embedding, options: LexicalOptions, vocabulary: Vocabulary) -> None:
    """Load pretrained word vectors into the embedding.

    A word without a vector keeps its random one, so that all models can share one vocabulary.
    """
    if options.vectors == "learned":
        return
    words = vocabulary.words[len(SPECIAL) :]
    found = word_vectors(options.vectors, options.vectors_from, words, embedding.embedding_dim)
    if missing := [word for word in words if word not in found]:
        log.warning("%d words have no %s vector: %s", len(missing), options.vectors, some(missing))
    for index, vector in zip(vocabulary.encode(found), found.values(), strict=True):
        embedding.weight.detach()[index] = torch.tensor(vector)
