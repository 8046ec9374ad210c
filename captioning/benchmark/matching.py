"""Count the captions that say each target (a pair or a rare concept), or that contain its words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.base.progress import progress
from captioning.benchmark import nikolaus
from captioning.benchmark.benchmark_rule import benchmark_wordings
from captioning.benchmark.concepts import Pair, Target, Wording, word_set
from captioning.benchmark.prose.pairs import CaptionPairs, find_pairs
from captioning.benchmark.prose.sentences import sentences
from captioning.language.cache import CachedParser
from captioning.language.tree import Parse

BATCH = 2048  # how many captions' parses are in memory at a time

type Rule = Literal["benchmark", "prose"]
type Columns = tuple[int, ...]
type Counts = NDArray[np.int32]
type WordCounts = dict[str, dict[str, int]]  # concept -> synonym -> number of captions
type Captions = Sequence[Sequence[str]]  # the captions of each image


def default_rule(targets: Sequence[Target]) -> Rule:
    """Choose the benchmark's rule for the four published groups, and the prose rule otherwise."""
    return "benchmark" if nikolaus.group_of(targets) else "prose"


def parse_sentences(
    texts: Iterable[str], parser: CachedParser
) -> Iterator[tuple[str, list[Parse]]]:
    """Yield each text with the parses of its sentences, as `find_pairs` takes them."""
    for batch in batched(progress(list(texts), "read", "caption"), BATCH):
        parts = {text: sentences(text) for text in batch}
        parses = parser(part for own in parts.values() for part in own)
        for text, own in parts.items():
            yield text, [parses[part] for part in own]


def prose_wordings(found: CaptionPairs, target: Target) -> set[Wording]:
    """Return the word forms with which the caption says the target, by the default rule."""
    if not isinstance(target, Pair):
        return {(w,) for w, pos in found.words if w in target.forms and target.pos in ("NOUN", pos)}
    return {
        (noun, modifier)
        for noun, modifier, pos in found.spellings
        if noun in target.noun.forms and modifier in target.other.forms and pos == target.other.pos
    }


class WordSearchHits(NamedTuple):
    """The indices of the targets whose noun, modifier or every word a word search finds in a caption."""

    nouns: Columns = ()
    modifiers: Columns = ()
    all_words: Columns = ()


class Matcher:
    """Matches captions against targets, parsing only the captions that contain a target's words.

    The counting methods return an array of shape [images, targets], which holds the number of
    matching captions of each image.
    """

    def __init__(
        self, targets: Sequence[Target], parser: CachedParser, rule: Rule | None = None
    ) -> None:
        self.targets, self.parser, self.rule = targets, parser, rule or default_rule(targets)
        self._pairs = [(i, target) for i, target in enumerate(targets) if isinstance(target, Pair)]
        terms = (term for t in targets for concept in t.concepts for term in concept.search_terms)
        self._forms = frozenset().union(*terms)
        self._by_words: dict[frozenset[str], WordSearchHits] = {}
        self._mentions: dict[str, WordSearchHits] = {}
        self._said: dict[str, dict[int, set[Wording]]] = {}  # by text, then by column

    def __call__(self, images: Captions) -> Counts:
        """For each image and target, count the captions that say the target."""
        texts = (text for captions in images for text in captions if text not in self._said)
        self._match({text: own for text in texts if (own := self._find(text).all_words)})
        return self._count([self._said.get(text, ()) for text in texts] for texts in images)

    def counted_words(self, images: Captions) -> dict[str, WordCounts]:
        """For each target, count the synonyms with which these captions say it, commonest first."""
        self(images)
        counts = [[Counter[str]() for _ in target.concepts] for target in self.targets]
        for text in (text for captions in images for text in captions):
            for column, found in self._said.get(text, {}).items():
                for place, concept in enumerate(self.targets[column].concepts):
                    forms = {wording[place] for wording in found}
                    # Count "t shirt" once, and not also as "shirt".
                    whole = {f for f in forms if not any(g.endswith(f" {f}") for g in forms)}
                    counts[column][place].update(sorted({concept.entries[f] for f in whole}))
        return {
            target.name: {
                concept.name: dict(sorted(own.items(), key=lambda item: (-item[1], item[0])))
                for concept, own in zip(target.concepts, row, strict=True)
            }
            for target, row in zip(self.targets, counts, strict=True)
        }

    def nouns(self, images: Captions) -> Counts:
        """Count the captions that contain the pair's noun. For a rare concept the count is 0."""
        return self._count([self._find(text).nouns for text in texts] for texts in images)

    def modifiers(self, images: Captions) -> Counts:
        """Count the captions that contain the pair's adjective or verb."""
        return self._count([self._find(text).modifiers for text in texts] for texts in images)

    def all_words(self, images: Captions) -> Counts:
        """Count the captions that contain both of the pair's concepts, related or not."""
        return self._count([self._find(text).all_words for text in texts] for texts in images)

    def _count(self, images: Iterable[Sequence[Iterable[int]]]) -> Counts:
        rows = []
        for captions in images:
            rows.append(row := [0] * len(self.targets))
            for column in (column for columns in captions for column in columns):
                row[column] += 1
        return np.array(rows, np.int32).reshape(len(rows), len(self.targets))

    def _find(self, text: str) -> WordSearchHits:
        if text not in self._mentions:
            words = frozenset(word_set(text) & self._forms)
            if words not in self._by_words:
                self._by_words[words] = WordSearchHits(
                    tuple(i for i, pair in self._pairs if pair.noun.may_be_in(words)),
                    tuple(i for i, pair in self._pairs if pair.other.may_be_in(words)),
                    tuple(i for i, target in enumerate(self.targets) if target.may_be_in(words)),
                )
            self._mentions[text] = self._by_words[words]
        return self._mentions[text]

    def _match(self, possible: Mapping[str, Columns]) -> None:
        if not possible:
            return
        if self.rule == "prose":
            for text, parses in parse_sentences(possible, self.parser):
                found = find_pairs(parses)
                self._said[text] = {
                    i: own
                    for i in possible[text]
                    if (own := prose_wordings(found, self.targets[i]))
                }
        else:
            for text, parse in self.parser.each(possible):
                self._said[text] = {
                    i: own
                    for i in possible[text]
                    if (own := benchmark_wordings(parse, self.targets[i]))
                }
