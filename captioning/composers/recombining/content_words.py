"""The content words that the word predictor predicts, and their targets for an image."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.language import lexicon
from captioning.language.stored_parses import Tag
from captioning.language.tree import NOUNS
from captioning.training.config import ComposeConfig

type Caption = Sequence[str]


def _kind(tag: Tag) -> str | None:
    """Return the word's kind. Words of one kind, such as colours, compete for the same positions."""
    if tag.lemma in lexicon.COLOURS:
        return "colour"
    if tag.pos in NOUNS:
        return "creature" if tag.lemma in lexicon.ANIMATE else "thing"
    return tag.pos if tag.pos in ("ADJ", "VERB", "NUM") and tag.lemma != "be" else None


@dataclass(frozen=True)
class ContentWords:
    lemmas: list[str]
    kinds: list[int]  # each lemma's kind, numbered consecutively from 0
    numbers: dict[str, int]  # maps each inflected form to its lemma's index

    @classmethod
    def of(cls, tags: Mapping[str, Tag], config: ComposeConfig) -> Self:
        counts, kinds = Counter[str](), {}
        for tag in sorted(tags.values(), key=lambda tag: (tag.count, tag.lemma, tag.pos)):
            if kind := _kind(tag):
                counts[tag.lemma] += tag.count
                kinds[tag.lemma] = kind  # the commonest form comes last, and decides
        ranked = sorted(counts, key=lambda lemma: (-counts[lemma], lemma))[: config.words]
        lemmas = [lemma for lemma in ranked if counts[lemma] >= config.min_count]
        require(
            lemmas,
            f"no content word occurs {config.min_count} times: lower train.compose.min_count",
        )
        places = {lemma: place for place, lemma in enumerate(lemmas)}
        return cls(
            lemmas,
            np.unique([kinds[lemma] for lemma in lemmas], return_inverse=True)[1].tolist(),
            {word: places[tag.lemma] for word, tag in tags.items() if tag.lemma in places},
        )

    def shares(self, captions: Sequence[Caption]) -> NDArray[np.float32]:
        """For each lemma, return the share of one image's captions that contain it."""
        found = np.zeros(len(self.lemmas), np.float32)
        for caption in captions:
            found[list({self.numbers[word] for word in caption if word in self.numbers})] += 1
        return found / np.float32(max(len(captions), 1))
