"""Concepts (sets of synonyms), pairs and relations of concepts, and the files that define them."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from copy import copy
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Self

from captioning.base.errors import CaptioningError, require, suggestion
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.benchmark import unlisted
from captioning.benchmark.prose.relation_words import PREPOSITIONS
from captioning.benchmark.prose.word_classes import ACTIONS, FUNCTION_WORDS
from captioning.language import lexicon
from captioning.language.tokens import pieces

BUILT_IN = Path(__file__).with_name("concepts.yaml")
PUBLISHED = Path(__file__).with_name("published_concepts.yaml")
MISSPELT = 0.75  # the similarity to a concept's name at which an unknown word counts as a typo
LETTERS = re.compile("[a-z]+")
PREPOSITION = "preposition"
POS = {
    "animate": "NOUN",
    "inanimate": "NOUN",
    "colour": "ADJ",
    "size": "ADJ",
    "quality": "ADJ",
    "transitive": "VERB",
    "intransitive": "VERB",
    unlisted.OTHER_VERB: "VERB",
}

type Synonyms = dict[str, list[str]]
type Wording = tuple[str, ...]  # a caption's word form for each of a target's `concepts`


def word_set(text: str) -> set[str]:
    """Return the words that a word search finds in the text: "black-and-white" contains "black"."""
    if text.isascii():  # a regular expression is much faster than the tokenizer
        return set(LETTERS.findall(text.lower()))
    return {piece for piece, _ in pieces(text)}


def spaced(entry: str) -> str:
    """Write "T-shirt" as "t shirt", since the matcher joins the parts of a compound with spaces."""
    return " ".join(piece for piece, _ in pieces(entry) if piece != "-")


@dataclass(frozen=True)
class ConceptFile:
    animate: Synonyms = field(default_factory=dict)
    inanimate: Synonyms = field(default_factory=dict)
    colour: Synonyms = field(default_factory=dict)
    size: Synonyms = field(default_factory=dict)
    quality: Synonyms = field(default_factory=dict)
    transitive: Synonyms = field(default_factory=dict)
    intransitive: Synonyms = field(default_factory=dict)
    preposition: Synonyms = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    built_in: bool = False  # add to the built-in concepts, and replace only those named here


@dataclass(frozen=True)
class Concept:
    name: str
    category: str
    synonyms: frozenset[str]

    @property
    def pos(self) -> str:
        return "ADP" if self.category == PREPOSITION else POS[self.category]

    @cached_property
    def entries(self) -> dict[str, str]:
        """Map each inflected form to the synonym that it comes from."""
        if self.pos == "ADP":
            return {entry: entry for entry in self.synonyms}
        found = {}
        for entry in sorted(filter(word_set, self.synonyms)):
            parts = spaced(entry).split()
            place = 0 if self.pos == "VERB" else len(parts) - 1  # "lies down", but "fire trucks"
            for form in lexicon.inflections(parts[place], self.pos):
                found[" ".join([*parts[:place], form, *parts[place + 1 :]])] = entry
        return found | {spaced(entry): entry for entry in sorted(filter(word_set, self.synonyms))}

    @cached_property
    def forms(self) -> frozenset[str]:
        return frozenset(self.entries)

    @cached_property
    def search_terms(self) -> frozenset[frozenset[str]]:
        """For each inflected form, the set of words that a text must contain to have that form."""
        return frozenset(frozenset(word_set(form)) for form in self.forms)

    def may_be_in(self, words: Set[str]) -> bool:
        return any(term <= words for term in self.search_terms)

    @property
    def concepts(self) -> tuple["Concept", ...]:
        return (self,)


@dataclass(frozen=True)
class Pair:
    name: str  # as the user typed it
    noun: Concept
    other: Concept  # the adjective or verb

    @property
    def category(self) -> str:
        """The column of RAC's table 4 in which this pair is reported."""
        if self.other.pos == "VERB":
            return f"{self.other.category} verb"
        return f"{self.other.category}, {self.noun.category}"

    def may_be_in(self, words: Set[str]) -> bool:
        """Check that both concepts occur among the words. Captions that fail need no parsing."""
        return self.noun.may_be_in(words) and self.other.may_be_in(words)

    @property
    def concepts(self) -> tuple[Concept, ...]:
        return self.noun, self.other


@dataclass(frozen=True)
class Relation:
    """Two nouns and the predicate that leads from the first to the second, as in `cat_on_bed`."""

    name: str  # as the user typed it
    subject: Concept
    predicate: Concept  # a preposition, a verb, or a verb with a preposition
    object: Concept

    @property
    def category(self) -> str:
        return "spatial relation" if self.predicate.pos == "ADP" else "verb relation"

    def may_be_in(self, words: Set[str]) -> bool:
        """Check that all three concepts occur among the words. Captions that fail need no parsing."""
        return all(concept.may_be_in(words) for concept in self.concepts)

    @property
    def concepts(self) -> tuple[Concept, ...]:
        return self.subject, self.predicate, self.object


type PairOrRelation = Pair | Relation
type Target = Concept | Pair | Relation


class Concepts:
    """The concepts of a concept file. An unlisted word becomes a concept without synonyms."""

    def __init__(self, path: Path = BUILT_IN) -> None:
        file = load_settings(ConceptFile, read_yaml(path), "", str(path))
        self.groups: dict[str, list[str]] = file.groups
        self._concepts: dict[str, Concept] = {}
        for category in POS:
            for typed, synonyms in getattr(file, category, {}).items():
                name = typed.strip().lower()
                require(name not in self._concepts, f"{path}: the concept {name} is listed twice")
                words = frozenset(word.strip().lower() for word in (name, *synonyms))
                self._concepts[name] = Concept(name, category, words)
        # Prepositions are kept apart, so that "inside" can still be the adjective of a pair.
        self._prepositions: dict[str, Concept] = {}
        for typed, synonyms in file.preposition.items():
            words = frozenset(map(spaced, (typed, *synonyms)))
            for word in sorted(words - PREPOSITIONS):
                hint = suggestion(word, sorted(PREPOSITIONS))
                raise CaptioningError(f"{path}: {word!r} is not a known preposition{hint}")
            self._prepositions[spaced(typed)] = Concept(spaced(typed), PREPOSITION, words)
        if file.built_in:
            self._prepositions = _shipped(BUILT_IN)._prepositions | self._prepositions
            self.groups = _shipped(BUILT_IN).groups | self.groups
            self._concepts = _shipped(BUILT_IN)._concepts | self._concepts

    def __iter__(self) -> Iterator[Concept]:
        return iter(self._concepts.values())

    def extended(self, further: Iterable[Concept]) -> Self:
        both = copy(self)
        both._concepts = self._concepts | {concept.name: concept for concept in further}
        return both

    def for_pairs(self, names: Iterable[str]) -> "Concepts":
        """Return the concepts with which these pairs are matched.

        A published group of pairs uses the synonyms of Nikolaus et al., unless the user has
        redefined one of the group's concepts.
        """
        built_in = _shipped(BUILT_IN)
        wanted = set(map(_sorted_words, names))
        groups = (set(map(_sorted_words, group)) for group in built_in.groups.values())
        own = {c.name: c for c in self if c != built_in._concepts.get(c.name)}
        words = frozenset().union(*wanted)
        if wanted in groups and words <= self._concepts.keys() - own.keys():
            return _shipped(PUBLISHED).extended(own.values())
        return self

    def _concept_as(self, word: str, pos: str) -> Concept | None:
        """Return the concept for this word and part of speech, or None if there can be none."""
        if word in self._concepts:
            return self._concepts[word] if self._concepts[word].pos == pos else None
        return self._by_base_form(word, pos)

    def _by_base_form(self, word: str, pos: str) -> Concept | None:
        if (base := unlisted.base_form(word, pos)) is None:
            return None
        listed = self._concepts.get(base)
        if listed and listed.pos == pos:
            return listed
        return Concept(base, unlisted.category_of(base, pos), frozenset([base]))

    def _check_spelling(self, word: str) -> None:
        if word in self._concepts:
            return
        require(unlisted.WORD.fullmatch(word), f"{word!r} is not a word")
        is_synonym = any(spaced(word) in concept.forms for concept in self)
        close = get_close_matches(word, self._concepts, 1, cutoff=MISSPELT)
        if close and not is_synonym and not unlisted.is_in_dictionary(word):
            raise CaptioningError(
                f"{word!r} is not a concept, and is not in the dictionary; did you mean {close[0]}? "
                "If not, add it to a concept file"
            )

    def concept(self, name: str) -> Concept:
        """Look up a concept. An unlisted word is read as a noun, unless it is a common action verb."""
        word = name.strip().lower()
        self._check_spelling(word)
        is_action = unlisted.base_form(word, "VERB") in ACTIONS
        order = ("VERB", "NOUN", "ADJ") if is_action else ("NOUN", "ADJ", "VERB")
        found = next(filter(None, (self._concept_as(word, pos) for pos in order)), None)
        if found is None:
            raise CaptioningError(f"{name!r} is not a noun, an adjective or a verb")
        return found

    def pair(self, name: str) -> Pair:
        """Parse a name such as `black_cat`: a noun and an adjective or a verb, in either order."""
        words = _words_of(name)
        require(
            len(words) == 2,
            f"{name!r} is not a pair: write two concepts, as in black_cat, or a relation, as in "
            "cat_on_bed",
        )
        for word in words:
            self._check_spelling(word)
        for order in _likely_orders(*words):
            first, second = map(self._concept_as, words, order)
            if first and second:
                return Pair(name, *((first, second) if first.pos == "NOUN" else (second, first)))
        raise CaptioningError(
            f"{name!r} is not a pair: it needs one noun, and one adjective or verb. To use a concept's "
            "name as another part of speech, list it under that category in a concept file"
        )

    def _in_relation(self, word: str, pos: str) -> Concept | None:
        """A word's place in a relation gives its part of speech, even if it is listed with another."""
        if word in FUNCTION_WORDS and word not in self._concepts:
            return None
        self._check_spelling(word)
        return self._concept_as(word, pos) or self._by_base_form(word, pos)

    def _preposition(self, words: Sequence[str]) -> Concept | None:
        name = " ".join(words)
        alone = Concept(name, PREPOSITION, frozenset([name])) if name in PREPOSITIONS else None
        return self._prepositions.get(name, alone)

    def _predicate(self, words: Sequence[str]) -> Concept | None:
        """Read "on", "in front of", "ride" or "sit on". Return None if the words are none of these."""
        if found := self._preposition(words):
            return found
        phrasal = (c for c in self if c.pos == "VERB" and spaced(c.name) == " ".join(words))
        if found := next(phrasal, None):  # a concept file may list "look at"
            return found
        first, *rest = words or [""]
        if first not in self._concepts and not unlisted.is_in_dictionary(first):
            close = get_close_matches(first, sorted(PREPOSITIONS), 1, cutoff=MISSPELT)
            if close and first not in FUNCTION_WORDS:
                raise CaptioningError(f"{first!r} is not a preposition; did you mean {close[0]}?")
        verb, preposition = self._in_relation(first, "VERB"), self._preposition(rest)
        if not verb or not preposition:
            return None if rest else verb
        both = map(" ".join, product(verb.synonyms, preposition.synonyms))
        return Concept(f"{verb.name} {preposition.name}", verb.category, frozenset(both))

    def relation(self, name: str) -> Relation:
        """Parse a name such as `cat_on_bed`, `man_ride_horse` or `dog_jump_over_fence`."""
        words = _words_of(name)
        subject, thing = (self._in_relation(word, "NOUN") for word in (words[0], words[-1]))
        predicate = self._predicate(spaced(" ".join(words[1:-1])).split())
        # The dictionary would let black_dog_run mean that a black dogs a run.
        listed = [self._concepts[word].pos for word in words[:2] if word in self._concepts]
        if subject and predicate and thing and listed not in (["ADJ", "NOUN"], ["ADJ", "ADJ"]):
            return Relation(name, subject, predicate, thing)
        raise CaptioningError(
            f"{name!r} is not a pair, which has two concepts, and is not a relation. A relation is a "
            "noun, then a verb or a preposition or both, then a noun: man_ride_horse, cat_on_bed, "
            "dog_jump_over_fence. Write a noun of several words with hyphens, as in tennis-racket"
        )

    def pairs(self, names: Iterable[str]) -> Sequence[PairOrRelation]:
        """Parse the names of pairs and relations. A name of three or more words is a relation."""
        listed = list(names)
        concepts = self.for_pairs(listed)
        found: dict[tuple[Concept, ...], PairOrRelation] = {}
        for name in listed:
            pair = concepts.relation(name) if len(_words_of(name)) > 2 else concepts.pair(name)
            first = found.setdefault(pair.concepts, pair)
            kind = "pair" if isinstance(pair, Pair) else "relation"
            require(first is pair, f"{first.name} and {pair.name} are the same {kind}")
        return list(found.values())

    def group(self, name: str) -> list[str]:
        if name not in self.groups:
            known = ", ".join(self.groups) or "none"
            raise CaptioningError(f"there is no group {name}; the groups are: {known}")
        return self.groups[name]


@cache
def _shipped(path: Path) -> Concepts:
    return Concepts(path)


def _words_of(pair: str) -> list[str]:
    return [word.strip().lower() for word in pair.split("_")]


def _sorted_words(pair: str) -> tuple[str, ...]:
    return tuple(sorted(_words_of(pair)))


def _likely_orders(first: str, second: str) -> list[tuple[str, str]]:
    """List the possible parts of speech of a pair's two words, the likeliest first."""
    usual = [("ADJ", "NOUN"), ("NOUN", "VERB")]
    acts = unlisted.base_form(second, "VERB") in ACTIONS or first in lexicon.ANIMATE
    if acts and "ADJ" not in lexicon.possible_lemmas(first):  # in monkey_swing, "swing" is the verb
        usual.reverse()
    # "Sleeping" and "swim" could also be taken for nouns that describe the cat or the dog.
    if first.endswith("ing") or (first in ACTIONS and second in lexicon.ANIMATE):
        usual.insert(0, ("VERB", "NOUN"))
    return [*usual, ("NOUN", "ADJ"), ("VERB", "NOUN")]
