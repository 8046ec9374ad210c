"""Concepts, pairs of them, and the benchmark's rule for when a caption says a pair."""

from collections.abc import Iterable, Iterator, Sequence, Set
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from captioning.base.errors import CaptioningError, require, suggestion
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.language import lexicon
from captioning.language.tree import Parse, Token

BUILT_IN = Path(__file__).with_name("concepts.yaml")
POS = {
    "animate": "NOUN",
    "inanimate": "NOUN",
    "colour": "ADJ",
    "size": "ADJ",
    "quality": "ADJ",
    "transitive": "VERB",
    "intransitive": "VERB",
}

type Synonyms = dict[str, list[str]]


@dataclass(frozen=True)
class ConceptFile:
    animate: Synonyms = field(default_factory=dict)
    inanimate: Synonyms = field(default_factory=dict)
    colour: Synonyms = field(default_factory=dict)
    size: Synonyms = field(default_factory=dict)
    quality: Synonyms = field(default_factory=dict)
    transitive: Synonyms = field(default_factory=dict)
    intransitive: Synonyms = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    built_in: bool = False  # add to the benchmark's concepts, and replace only those named here


@dataclass(frozen=True)
class Concept:
    name: str
    category: str
    synonyms: frozenset[str]

    @property
    def pos(self) -> str:
        return POS[self.category]

    @cached_property
    def forms(self) -> frozenset[str]:
        single = (word for word in self.synonyms if word.isalpha())
        return frozenset().union(*(lexicon.inflections(word, self.pos) for word in single))

    def names(self, token: Token) -> bool:
        """Nouns match whatever their tag, as in the benchmark; other words need theirs."""
        return token.text in self.forms and self.pos in ("NOUN", token.pos)

    def may_be_in(self, words: Set[str]) -> bool:
        return not self.forms.isdisjoint(words)

    def is_in(self, parse: Parse) -> bool:
        return any(map(self.names, parse))


@dataclass(frozen=True)
class Pair:
    name: str  # as the user typed it
    noun: Concept
    other: Concept

    @property
    def category(self) -> str:
        """The column of RAC's table 4."""
        if self.other.pos == "VERB":
            return f"{self.other.category} verb"
        return f"{self.other.category}, {self.noun.category}"

    def may_be_in(self, words: Set[str]) -> bool:
        """A test on words alone, which spares parsing most captions."""
        return self.noun.may_be_in(words) and self.other.may_be_in(words)

    def is_in(self, parse: Parse) -> bool:
        nouns = {index for index, token in enumerate(parse) if self.noun.names(token)}
        return any(self.other.names(parse[i]) for i in bound_to(parse, nouns, self.other.pos))


type Target = Concept | Pair


def _below(parse: Parse, heads: Set[int], *deps: str) -> set[int]:
    return {i for i, token in enumerate(parse) if token.dep in deps and token.head in heads}


def _predicates(parse: Parse, nouns: Set[int]) -> set[int]:
    return {parse[noun].head for noun in nouns if parse[noun].dep == "nsubj"}


def _adjectives(parse: Parse, nouns: Set[int]) -> set[int]:
    direct = _below(parse, nouns, "amod") | _predicates(parse, nouns)
    direct = {index for index in direct if parse[index].pos == "ADJ"}
    return direct | _below(parse, direct, "conj", "amod")


def _verbs(parse: Parse, nouns: Set[int]) -> set[int]:
    return _predicates(parse, nouns) | _below(parse, nouns, "acl", "acl:relcl")


def bound_to(parse: Parse, nouns: Set[int], pos: str) -> set[int]:
    """The tokens that would make a pair with one of the nouns, were they verbs, or adjectives."""
    return _verbs(parse, nouns) if pos == "VERB" else _adjectives(parse, nouns)


class Concepts:
    """A concept file: the benchmark's own, or a user's in the same layout."""

    def __init__(self, path: Path = BUILT_IN) -> None:
        file = load_settings(ConceptFile, read_yaml(path), "", str(path))
        self.groups: dict[str, list[str]] = file.groups
        self._concepts: dict[str, Concept] = {}
        for category in POS:
            for typed, synonyms in getattr(file, category).items():
                name = typed.strip().lower()
                require(name not in self._concepts, f"{path}: the concept {name} is there twice")
                words = frozenset(word.strip().lower() for word in (name, *synonyms))
                self._concepts[name] = Concept(name, category, words)
        if file.built_in:
            benchmark = Concepts()
            self.groups = benchmark.groups | self.groups
            self._concepts = benchmark._concepts | self._concepts

    def __iter__(self) -> Iterator[Concept]:
        return iter(self._concepts.values())

    def extended(self, further: Iterable[Concept]) -> Self:
        both = copy(self)
        both._concepts = self._concepts | {concept.name: concept for concept in further}
        return both

    def concept(self, name: str) -> Concept:
        key = name.strip().lower()
        if key not in self._concepts:
            raise CaptioningError(f"{name!r} is not a concept{suggestion(key, self._concepts)}")
        return self._concepts[key]

    def pair(self, name: str) -> Pair:
        """A noun and an adjective or a verb, joined by an underscore in either order."""
        parts = name.split("_")
        require(len(parts) == 2, f"{name!r} is not a pair: write two concepts, as in black_cat")
        noun, other = sorted(map(self.concept, parts), key=lambda concept: concept.pos != "NOUN")
        require(
            noun.pos == "NOUN" and other.pos != "NOUN",
            f"{name!r} is not a pair: it needs one noun, and one adjective or verb",
        )
        return Pair(name, noun, other)

    def pairs(self, names: Iterable[str]) -> Sequence[Pair]:
        found: dict[tuple[Concept, Concept], Pair] = {}
        for pair in map(self.pair, names):
            first = found.setdefault((pair.noun, pair.other), pair)
            require(first is pair, f"{first.name} and {pair.name} are the same pair")
        return list(found.values())

    def group(self, name: str) -> list[str]:
        if name not in self.groups:
            known = ", ".join(self.groups) or "none"
            raise CaptioningError(f"there is no group {name}; there are {known}")
        return self.groups[name]
