"""Across sentences: what pronouns stand for, and so which pairs a text says."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from captioning.benchmark.concepts import Pair, Target
from captioning.benchmark.prose import wording
from captioning.benchmark.prose.denials import denied
from captioning.benchmark.prose.owners import (
    SUBJECTS,
    TOPIC,
    bearers,
    cases,
    conjuncts,
    doers,
    is_adjective,
    is_thing,
    is_verb,
    members,
    subjects,
)
from captioning.language.tree import ROOT, Parse, Token, children

MEMORY = 3  # sentences that a pronoun may reach back over

type Thing = list[Token]  # the nouns that name it; several for "a man and a woman"


@dataclass(frozen=True)
class Mention:
    thing: Thing
    plural: bool
    place: int
    rank: tuple[int, int]  # the lowest is what a reader thinks of first


def _fits(kind: str, mention: Mention) -> bool:
    lemmas = {token.lemma for token in mention.thing}
    if kind in wording.KINDS:
        return bool(lemmas & wording.KINDS[kind] - {kind})
    if mention.plural or kind == "they":
        return mention.plural and kind == "they"
    if kind == "it":
        return not lemmas & wording.PEOPLE
    other = wording.FEMALE if kind == "he" else wording.MALE
    return bool(lemmas & (wording.PEOPLE | wording.ANIMALS)) and not lemmas & other


def _rank(parse: Parse, index: int) -> tuple[int, int]:
    token = parse[index]
    head = None if token.head == ROOT else parse[token.head]
    shown = head and (
        head.lemma in wording.FRAMES | wording.GROUPS
        or (token.dep == "obj" and head.lemma in wording.SHOWING - {"have"})
    )
    alive = token.lemma in wording.PEOPLE | wording.ANIMALS
    if shown or token.dep in (*SUBJECTS, "root") or (head and token.dep == "compound"):
        return 0, not alive
    return (1 if token.dep == "obj" or alive else 2), not alive


@dataclass
class Reading:
    """What the sentences affirm."""

    words: list[Token] = field(default_factory=list)
    pairs: set[tuple[str, str, str]] = field(default_factory=set)  # noun, word, ADJ or VERB
    lemma_pairs: set[tuple[str, str, str]] = field(default_factory=set)  # the same, as lemmas
    _earlier: list[list[Mention]] = field(default_factory=list)

    @classmethod
    def of(cls, parses: Iterable[Parse]) -> "Reading":
        reading = cls()
        for parse in parses:
            reading._read(parse)
        return reading

    def says(self, target: Target) -> bool:
        if not isinstance(target, Pair):
            return target.is_in(self.words)
        noun, other = target.noun, target.other
        return any(
            n in noun.forms and w in other.forms and p == other.pos for n, w, p in self.pairs
        )

    def _antecedent(self, kind: str | None, own: list[Mention]) -> Mention | None:
        for mentions in [own, *self._earlier[::-1]][
            : None if kind in wording.KINDS else MEMORY + 1
        ]:
            fitting = [m for m in mentions if kind is None or _fits(kind, m)]
            if mentions is own:  # "in the grass, it runs"
                fitting = [m for m in fitting if m.rank[0] < 2]
            if fitting:
                return min(fitting, key=lambda mention: (mention.rank, mention.place))
        return None

    def _things(self, parse: Parse) -> dict[int, Thing]:
        """What each noun and pronoun stands for."""
        last = self._antecedent(None, [])
        things: dict[int, Thing] = {TOPIC: last.thing if last else []}
        own: list[Mention] = []
        for index, token in enumerate(parse):
            kind = wording.PRONOUNS.get(token.text)
            if token.dep in ("det", "amod", "nummod", "cc:preconj", "dep"):
                kind = None
            if not (kind or is_thing(token) or token.lemma in wording.ANIMALS | wording.PEOPLE):
                continue
            if denied(parse, index) or (
                index and f"{parse[index - 1].text} {token.lemma}" == "hot dog"
            ):
                continue
            definite = any(parse[i].text in ("the", "this") for i in children(parse, index, "det"))
            if definite and token.lemma in wording.KINDS:
                kind = token.lemma
            known = self._antecedent(kind, own) if kind else None
            things[index] = [token] * (token.pos != "PRON") + (known.thing if known else [])
            modifies = token.dep == "compound" and is_thing(parse[token.head])
            if (
                things[index]
                and not modifies
                and token.lemma not in wording.FRAMES | wording.ASPECTS
            ):
                plural = (
                    known.plural if known else token.text != token.lemma or token.text == "people"
                )
                rank = (0, 0) if known and token.dep == "nmod:poss" else _rank(parse, index)
                if members(parse, index) == [index]:
                    own.append(Mention(things[index], plural, index, rank))
                if len(joined := conjuncts(parse, index)) > 1:
                    own.append(Mention([parse[i] for i in joined], True, index, rank))
        if own:
            self._earlier.append(own)
        return things

    def _read(self, parse: Parse) -> None:
        things = self._things(parse)

        def names(index: int) -> Thing:
            if index == TOPIC:
                return things[TOPIC]
            same, token = members(parse, index), parse[index]
            if token.lemma in (*wording.PEOPLE, *wording.ANIMALS, "breed", "mix", "one"):
                same += [
                    i for i in children(parse, index, "appos") if parse[i].lemma in wording.ANIMALS
                ]
                if token.dep == "appos" and token.lemma not in wording.PEOPLE:
                    same.append(token.head)
                if children(parse, index, "cop") and not cases(parse, index):
                    same += subjects(parse, index)  # "the dog is a black one"
            return [name for i in same for name in things.get(i, [])] if index in things else []

        for index, token in enumerate(parse):
            if denied(parse, index):
                continue
            self.words.append(token)
            if is_verb(token):
                owners = (name for owner in doers(parse, index) for name in names(owner))
                self._add(owners, token, "VERB")
            if is_adjective(token):
                owners = (
                    name
                    for owner, by_coat in bearers(parse, index)
                    for name in names(owner)
                    if not (by_coat and name.lemma in wording.PEOPLE)
                )
                self._add(owners, token, "ADJ")

    def _add(self, nouns: Iterable[Token], word: Token, pos: str) -> None:
        for noun in nouns:
            self.pairs.add((noun.text, word.text, pos))
            self.lemma_pairs.add((noun.lemma, word.lemma, pos))
