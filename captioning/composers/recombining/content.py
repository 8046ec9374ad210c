"""The training captions' content words, and the share of an image's captions that have each."""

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
    """Words of one kind compete for the same places in a caption."""
    if tag.lemma in lexicon.COLOURS:
        return "colour"
    if tag.pos in NOUNS:
        return "creature" if tag.lemma in lexicon.ANIMATE else "thing"
    return tag.pos if tag.pos in ("ADJ", "VERB", "NUM") and tag.lemma != "be" else None


@dataclass(frozen=True)
class ContentWords:
    lemmas: list[str]
    kinds: list[int]  # of each, numbered from 0 without a gap
    numbers: dict[str, int]  # each spelling's place among the lemmas

    @classmethod
    def of(cls, tags: Mapping[str, Tag], config: ComposeConfig) -> Self:
        counts, kinds = Counter[str](), {}
        for tag in sorted(tags.values(), key=lambda tag: (tag.count, tag.lemma, tag.pos)):
            if kind := _kind(tag):
                counts[tag.lemma] += tag.count
                kinds[tag.lemma] = kind  # that of its commonest spelling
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
        found = np.zeros(len(self.lemmas), np.float32)
        for caption in captions:
            found[list({self.numbers[word] for word in caption if word in self.numbers})] += 1
        return found / np.float32(max(len(captions), 1))
