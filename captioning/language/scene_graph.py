"""A caption's scene graph: the objects, attributes and relations in its dependency tree.

RAC's entities and the GraphF metric use it. For adjective-noun and subject-verb pairs, use
`benchmark.prose.pairs.find_pairs`.
"""

from dataclasses import dataclass

from captioning.language import lexicon
from captioning.language.tree import NOUNS, ROOT, Parse, children

type Fact = tuple[str, ...]  # (object), (object, attribute) or (subject, predicate, object)

# "On top of a table" is about the table: these nouns become part of the preposition.
PLACES = frozenset(("top", "front", "back", "middle", "midst"))
# "A couple of dogs" is about the dogs.
AMOUNTS = frozenset(("couple", "lot", "bunch", "pair", "number", "variety", "kind", "sort", "type"))
SUBJECTS = ("nsubj", "nsubj:pass")
DIGITS = {str(value): word for value, word in enumerate(lexicon.NUMBERS, 1)}


@dataclass(frozen=True)
class SceneGraph:
    facts: list[Fact]
    entities: list[int]  # the tokens that name an object, an attribute or a verb's predicate


def scene_graph(parse: Parse) -> SceneGraph:
    builder = _GraphBuilder(parse)
    for index, token in enumerate(parse):
        if builder.is_object(index):
            builder.read_object(index)
        elif token.lemma in AMOUNTS and (meant := builder.stands_for(index)) is not None:
            builder.read_phrases(index, meant)
        if token.pos == "VERB" and token.dep not in ("amod", "compound", "case"):
            builder.read_verb(index)
        elif children(parse, index, "cop"):
            builder.read_predicate(index)
    return SceneGraph(list(builder.facts), sorted(builder.entities))


class _GraphBuilder:
    def __init__(self, parse: Parse) -> None:
        self.parse = parse
        self.facts: dict[Fact, None] = {}
        self.entities: set[int] = set()

    def name(self, index: int) -> str:
        self.entities.add(index)
        lemma = self.parse[index].lemma
        return DIGITS.get(lemma, lemma)

    def add(self, *parts: int | str) -> None:
        self.facts[tuple(p if isinstance(p, str) else self.name(p) for p in parts)] = None

    def below(self, index: int, *deps: str) -> list[int]:
        """Return a token's dependents with these labels, and the words joined to those by "and"."""
        found = children(self.parse, index, *deps)
        return found + [other for child in found for other in children(self.parse, child, "conj")]

    def stands_for(self, index: int) -> int | None:
        """For a word of place or amount, return the noun after its "of": "dogs" in "a couple of dogs"."""
        token = self.parse[index]
        bare = not children(self.parse, index, "det", "amod", "nmod:poss")
        if token.lemma in AMOUNTS or (token.lemma in PLACES and bare):
            for child in children(self.parse, index, "nmod"):
                if self.cases(child) == ["of"]:
                    return child
        return None

    def is_object(self, index: int) -> bool:
        token = self.parse[index]
        return (
            token.pos in NOUNS
            and token.word >= 0
            and token.dep not in ("compound", "amod", "case")
            and self.stands_for(index) is None
        )

    def objects(self, indices: list[int]) -> list[int]:
        meant = (index if (other := self.stands_for(index)) is None else other for index in indices)
        return [index for index in meant if self.is_object(index)]

    def cases(self, index: int) -> list[str]:
        return [self.parse[case].text for case in children(self.parse, index, "case")]

    def phrases(self, head: int, *deps: str) -> list[tuple[str, int]]:
        """Return the prepositional phrases below `head`, as (preposition, object)."""
        found = []
        for child in children(self.parse, head, *deps):
            found += self.phrase(child)
        for adverb in children(self.parse, head, "advmod", "amod"):  # "next to", "close to"
            for preposition, noun in self.phrases(adverb, "obl"):
                found.append((f"{self.parse[adverb].text} {preposition}", noun))
        return found

    def phrase(self, noun: int) -> list[tuple[str, int]]:
        words = self.cases(noun)
        if not words:
            return []
        if self.parse[noun].lemma in PLACES and self.stands_for(noun) is not None:
            words += [self.parse[noun].text, "of"]
        nouns = self.objects([noun, *children(self.parse, noun, "conj")])
        return [(" ".join(words), other) for other in nouns]

    def subjects(self, index: int) -> list[int]:
        token = self.parse[index]
        own = self.below(index, *SUBJECTS)
        if found := self.objects(own):
            return found
        if token.dep in ("acl", "acl:relcl"):
            return self.objects([token.head])
        if token.dep in ("conj", "advcl", "xcomp") and token.head != ROOT:
            return self.subjects(token.head) or self.objects([token.head])
        return []

    def read_object(self, noun: int) -> None:
        self.add(noun)
        for word in self.below(noun, "amod", "compound", "nummod"):
            if self.parse[word].word >= 0 and not children(self.parse, word, "obl"):
                self.add(noun, word)
                for inner in self.below(word, "amod", "compound"):
                    self.add(noun, inner)
        self.read_phrases(noun, noun)
        for owner in children(self.parse, noun, "nmod:poss"):
            if self.parse[owner].pos == "PRON":  # "his hat": assume that the first object owns it
                owner = next(i for i in range(noun + 1) if self.is_object(i))
            if owner != noun and self.is_object(owner):
                self.add(owner, "have", noun)

    def read_phrases(self, head: int, noun: int) -> None:
        for preposition, other in self.phrases(head, "nmod"):
            if other != noun and self.is_object(noun):
                self.add(noun, preposition, other)

    def read_verb(self, verb: int) -> None:
        particles = [self.parse[i].text for i in children(self.parse, verb, "compound:prt")]
        links = [("", noun) for noun in self.objects(self.below(verb, "obj"))]
        links += self.phrases(verb, "obl")
        for subject in self.subjects(verb):
            for preposition, noun in links:
                self.add(
                    subject, " ".join([self.name(verb), *particles, preposition]).strip(), noun
                )
            if not links and self.parse[verb].lemma != "be":
                self.add(subject, verb)

    def read_predicate(self, word: int) -> None:
        """Add the facts that follow a copula: "the bus is red", "the dog is in the water"."""
        for subject in self.subjects(word):
            if self.parse[word].pos == "ADJ":
                for adjective in (word, *children(self.parse, word, "conj")):
                    if self.parse[adjective].pos == "ADJ":
                        self.add(subject, adjective)
            for preposition, noun in self.phrase(word) + self.phrases(word, "obl"):
                self.add(subject, preposition, noun)
