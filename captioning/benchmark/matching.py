"""Count the captions that say each target (a pair, a relation or a rare concept), or have its words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require, some
from captioning.base.progress import progress
from captioning.benchmark import nikolaus
from captioning.benchmark.benchmark_rule import benchmark_wordings
from captioning.benchmark.concepts import Concept, Pair, Relation, Target, Wording, word_set
from captioning.benchmark.prose.pairs import CaptionPairs, find_pairs
from captioning.benchmark.prose.relations import WordRelation, find_relations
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


def check_rule(targets: Sequence[Target], rule: Rule | None) -> None:
    relations = [target.name for target in targets if isinstance(target, Relation)]
    require(
        rule != "benchmark" or not relations,
        f"the matching rule `benchmark` has no relations, such as {some(relations)}: use `prose`",
    )


def parse_sentences(
    texts: Iterable[str], parser: CachedParser
) -> Iterator[tuple[str, list[Parse]]]:
    """Yield each text with the parses of its sentences, as `find_pairs` takes them."""
    for batch in batched(progress(list(texts), "read", "caption"), BATCH):
        parts = {text: sentences(text) for text in batch}
        parses = parser(part for own in parts.values() for part in own)
        for text, own in parts.items():
            yield text, [parses[part] for part in own]


def prose_wordings(found: CaptionPairs, target: Concept | Pair) -> set[Wording]:
    """Return the word forms with which the caption says the target, by the default rule."""
    if not isinstance(target, Pair):
        return {(w,) for w, pos in found.words if w in target.forms and target.pos in ("NOUN", pos)}
    return {
        (noun, modifier)
        for noun, modifier, pos in found.spellings
        if noun in target.noun.forms and modifier in target.other.forms and pos == target.other.pos
    }


def relation_wordings(found: Iterable[WordRelation], target: Relation) -> set[Wording]:
    """Return the word forms with which the caption says the relation."""
    return {
        (subject, predicate, thing)
        for subject, predicate, pos, thing in found
        if subject in target.subject.forms and thing in target.object.forms
        if predicate in target.predicate.forms and pos == target.predicate.pos
    }


class Parts[T](NamedTuple):
    """One value for each way to leave a concept out of a target. Each has its own false alarms."""

    noun: T  # a pair's noun, or both nouns of a relation
    modifier: T  # a pair's adjective or verb, or a relation's predicate with its subject
    object_modifier: T  # a relation's predicate with its object; a pair has none


def _parts(target: Target) -> Parts[tuple[Concept, ...]]:
    if isinstance(target, Relation):
        subject, predicate, thing = target.concepts
        return Parts((subject, thing), (subject, predicate), (predicate, thing))
    if isinstance(target, Pair):
        return Parts((target.noun,), (target.other,), ())
    return Parts((), (), ())


class WordSearchHits(NamedTuple):
    """The indices of the targets of which a word search finds each part, or every word, in a caption."""

    parts: Parts[Columns]
    all_words: Columns


class Matcher:
    """Matches captions against targets, parsing only the captions that contain a target's words.

    The counting methods return an array of shape [images, targets], which holds the number of
    matching captions of each image.
    """

    def __init__(
        self, targets: Sequence[Target], parser: CachedParser, rule: Rule | None = None
    ) -> None:
        self.targets, self.parser, self.rule = targets, parser, rule or default_rule(targets)
        check_rule(targets, self.rule)
        self._parts = list(map(_parts, targets))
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
        counts = [{c.name: Counter[str]() for c in target.concepts} for target in self.targets]
        for text in (text for captions in images for text in captions):
            for column, found in self._said.get(text, {}).items():
                concepts = self.targets[column].concepts
                for concept in dict.fromkeys(concepts):  # dog_chase_dog has one of them twice
                    places = [place for place, own in enumerate(concepts) if own == concept]
                    forms = {wording[place] for wording in found for place in places}
                    # Count "t shirt" once, and not also as "shirt".
                    whole = {f for f in forms if not any(g.endswith(f" {f}") for g in forms)}
                    counts[column][concept.name].update(sorted({concept.entries[f] for f in whole}))
        return {
            target.name: {
                name: dict(sorted(own.items(), key=lambda item: (-item[1], item[0])))
                for name, own in row.items()
            }
            for target, row in zip(self.targets, counts, strict=True)
        }

    def word_uses(self, captions: Iterable[str]) -> dict[str, dict[str, int]]:
        """For each pair and relation, count the captions that contain each of its concepts."""
        found = Counter(frozenset(word_set(text) & self._forms) for text in captions)
        return {
            target.name: {
                concept.name: sum(n for words, n in found.items() if concept.may_be_in(words))
                for concept in target.concepts
            }
            for target in self.targets
            if not isinstance(target, Concept)
        }

    def parts(self, images: Captions) -> Parts[Counts]:
        """Count the captions that contain each part of the target. For a rare concept these are 0."""
        found = [[self._find(text).parts for text in texts] for texts in images]
        return Parts._make(
            self._count([parts[place] for parts in own] for own in found)
            for place in range(len(Parts._fields))
        )

    def nouns(self, images: Captions) -> Counts:
        """Count the captions that contain the pair's noun, or both nouns of the relation."""
        return self._count([self._find(text).parts.noun for text in texts] for texts in images)

    def modifiers(self, images: Captions) -> Counts:
        """Count the captions with the pair's adjective or verb, or the relation's first two concepts."""
        return self._count([self._find(text).parts.modifier for text in texts] for texts in images)

    def all_words(self, images: Captions) -> Counts:
        """Count the captions that contain all of the target's concepts, related or not."""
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
                    Parts._make(self._having(place, words) for place in range(len(Parts._fields))),
                    tuple(i for i, target in enumerate(self.targets) if target.may_be_in(words)),
                )
            self._mentions[text] = self._by_words[words]
        return self._mentions[text]

    def _having(self, place: int, words: Set[str]) -> Columns:
        return tuple(
            column
            for column, parts in enumerate(self._parts)
            if parts[place] and all(concept.may_be_in(words) for concept in parts[place])
        )

    def _match(self, possible: Mapping[str, Columns]) -> None:
        if not possible:
            return
        if self.rule == "prose":
            for text, parses in parse_sentences(possible, self.parser):
                self._said[text] = {i: own for i, own in self._read(parses, possible[text]) if own}
        else:
            for text, parse in self.parser.each(possible):
                self._said[text] = {
                    i: own
                    for i in possible[text]
                    if not isinstance(target := self.targets[i], Relation)  # see `check_rule`
                    and (own := benchmark_wordings(parse, target))
                }

    def _read(self, parses: list[Parse], columns: Columns) -> Iterator[tuple[int, set[Wording]]]:
        """Yield each column's wordings. Pairs and relations are each found only if needed."""
        pairs = relations = None
        for column in columns:
            if isinstance(target := self.targets[column], Relation):
                relations = find_relations(parses) if relations is None else relations
                yield column, relation_wordings(relations, target)
            else:
                pairs = pairs or find_pairs(parses)
                yield column, prose_wordings(pairs, target)
